"""Provides base files: from the clone cache, a local repository or a bundle."""
