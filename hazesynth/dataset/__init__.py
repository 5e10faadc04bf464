"""The dataset folder: one writer and one reader for every recipe."""
