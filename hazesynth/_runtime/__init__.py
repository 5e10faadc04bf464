"""How work runs: compiled loops, workers and random generators."""
