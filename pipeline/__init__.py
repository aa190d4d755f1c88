"""Measures and ranks a whole benchmark."""
