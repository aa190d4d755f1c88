"""A repository's own accepted changes, as one more source for the pipeline."""

from pipeline.sources.history.source import benchmark_from_manifest

__all__ = ["benchmark_from_manifest"]
