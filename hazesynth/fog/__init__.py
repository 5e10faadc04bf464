"""Fog on an image with depth, and the camera that records it."""
