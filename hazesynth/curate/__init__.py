"""Checking, cutting, reporting on and exporting datasets."""
