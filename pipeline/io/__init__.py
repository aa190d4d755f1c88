"""Locations, downloads, and files of records."""
