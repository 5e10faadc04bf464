"""Enhanced equidistribution: flattening the histogram of an array or of a file."""
