"""Scoring models, one at a time or as a grid."""
