"""A run on disk: shards, digests and the manifest."""
