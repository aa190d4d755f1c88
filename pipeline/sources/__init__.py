"""Turns a config into tasks, submissions and a stream of attempts. Each layout is one module here."""

from pipeline.sources.loading import load_benchmark

__all__ = ["load_benchmark"]
