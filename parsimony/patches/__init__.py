"""Reads unified diffs, repairs them and applies them in memory."""
