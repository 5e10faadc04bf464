"""The run folder, which training writes and everything else reads."""
