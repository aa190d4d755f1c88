"""A repository's own accepted changes, as one more source for the pipeline."""
