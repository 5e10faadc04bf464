"""Recipes: from a source, through a plan of every random choice, to rendered samples."""
