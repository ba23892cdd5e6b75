"""Recipes: YAML in and out, and edits that keep comments."""
