"""Engines turn a plan into a trace."""
