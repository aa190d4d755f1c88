"""Configs, tasks, attempts and rows. Nothing here reads or writes."""
