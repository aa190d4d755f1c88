"""Figures that someone else measured: upstream's records, and tables of measurements."""
