"""Importing real photos, and checking, cutting, reporting on and exporting datasets."""
