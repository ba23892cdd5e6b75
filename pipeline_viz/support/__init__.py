"""Small tools that every stage may use."""
