"""A repository's own accepted changes, as one more source for the pipeline."""

from typing import Any


def benchmark_from_manifest(*arguments: Any) -> Any:
    """Moved to pipeline.operations.history."""
    from pipeline.operations.history import benchmark_from_manifest as moved

    return moved(*arguments)
