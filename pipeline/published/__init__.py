"""Reads what others published, and compares a run with it."""
