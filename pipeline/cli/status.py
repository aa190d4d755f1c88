"""`parsimony status`."""

from pipeline.cli.output import FOR_READING, note, print_rows, say
from pipeline.model.row import Row
from pipeline.operations.status import Progress, Status, status
from pipeline.query.notices import require_complete, title

_TASKS_NAMED = 10


def command(url: str, output_format: str) -> None:
    result = status(url)
    if isinstance(result, Progress):
        print_rows(result.rows, output_format, title="Unfinished run")
        raise result.error
    note(*result.notes)
    if output_format in FOR_READING:
        _print_sections(result, output_format)
    else:
        rows = result.rows()
        print_rows(rows, output_format, columns=list(dict.fromkeys(column for row in rows for column in row)))
    require_complete(result.manifest)


def _print_sections(result: Status, output_format: str) -> None:
    manifest = result.manifest
    size = f"{manifest.rows:,} rows in {len(manifest.shards):,} shards"
    lines = [title(manifest, size, *["complete"] * manifest.complete), f"Digest: {manifest.digest}"]
    if manifest.versions:
        lines.append("Versions: " + ", ".join(f"{name} {version}" for name, version in manifest.versions.items()))
    say([*lines, *(f"Note: {text}" for text in manifest.notes)], output_format)
    for section in result.sections:
        if section.rows:
            print_rows(map(_shortened, section.rows), output_format, title=section.title)
            used = {row.get("status") or row.get("contradiction") for row in section.rows}
            say((f"{name}: {meaning}." for name, meaning in section.meanings.items() if name in used), output_format)


def _shortened(row: Row) -> Row:
    tasks = row.get("tasks", ())
    if len(tasks) <= _TASKS_NAMED:
        return row
    return {**row, "tasks": [*tasks[:_TASKS_NAMED], f"and {len(tasks) - _TASKS_NAMED:,} more in `contradictions`"]}
