"""Figures and tables that stay true in documents."""
