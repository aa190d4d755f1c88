"""Records, errors, limits and scope: what every other layer shares."""
