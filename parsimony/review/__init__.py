"""Has a model review a branch's diff, knowing nothing of what its author thought or said."""
