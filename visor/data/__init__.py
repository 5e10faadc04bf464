"""From a dataset to batches: labels, network inputs, their cache, and augmentation."""
