"""`parsimony init`."""

import shlex
from pathlib import Path
from typing import Any

from pipeline.cli.output import note
from pipeline.model.benchmark import describe_layouts
from pipeline.operations.init import init


def command(tasks: str | None, submissions: str | None, out: Path, **options: Any) -> None:
    result = init(tasks, submissions, out, **options)
    note(*describe_layouts({each.name: each.layout for each in result.submissions}))
    for warning in result.notes:
        note(f"Warning: {warning}")
    note(f"Wrote {out}. Tasks: {result.tasks}, submissions: {len(result.submissions)}, attempts: {result.attempts}.")
    note(f"Next: parsimony run {shlex.quote(str(out))}")
