"""Real photos with their labels, as a dataset."""
