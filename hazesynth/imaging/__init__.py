"""Image processing that several packages share."""
