"""Reading and writing files: images, tables, and outputs that never destroy anything."""
