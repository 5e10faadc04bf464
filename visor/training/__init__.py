"""Training: `job` runs it, `loop` holds the epochs and `step` one step."""
