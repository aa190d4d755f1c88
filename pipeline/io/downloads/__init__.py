"""Gets local copies of files at any location, through a cache."""
