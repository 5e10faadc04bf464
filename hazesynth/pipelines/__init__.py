"""Jobs that write a folder for other programs: depth for photos, and foggy copies of a tree."""
