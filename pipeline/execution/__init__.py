"""Turns attempts into shards: the plan, base files, workers and Ray."""
