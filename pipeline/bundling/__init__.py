"""A folder with everything that a run needs, to repeat it offline."""
