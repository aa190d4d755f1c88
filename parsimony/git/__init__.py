"""Reads a git repository: its files, the changes between its commits, and who wrote them."""
