"""Recipes: the typed model, YAML in and out, and edits that keep comments."""
