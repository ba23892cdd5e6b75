"""Iterables of ids."""
