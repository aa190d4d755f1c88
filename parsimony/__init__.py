"""Measures how much code one change adds."""
