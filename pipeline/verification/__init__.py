"""Checks a run: against its own manifest, against what others published, and against its inputs."""
