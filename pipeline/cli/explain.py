"""`parsimony explain`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from parsimony.explaining.lines import DiffLine
from pipeline.cli.output import FOR_READING, UNKNOWN, by_role, note, print_rows, say, tenths
from pipeline.model.row import Row
from pipeline.model.variant import Variant
from pipeline.operations.changed_code import ChangedCode
from pipeline.operations.explain import ExplainedSubmission, ExplainedTask, explain_submission, explain_task
from pipeline.operations.original_inputs import InputOverrides
from pipeline.query.explanation import PART_MEANINGS
from pipeline.query.notices import require_complete, title

_SIDES = {"own": "this", "peer": "smallest peer", "reference": "reference"}


def command(
    url: str,
    submission: str,
    task: str | None,
    language: str | None,
    baseline: str,
    min_peers: int,
    strict: bool,
    top: int,
    config: str | None,
    repo_url: str | None,
    cache: Path | None,
    offline: bool,
    output_format: str,
) -> None:
    result: ExplainedSubmission | ExplainedTask
    if task is None:
        variant = Variant(baseline=baseline, min_peers=min_peers, strict=strict)
        result = explain_submission(url, submission, variant, language=language, top=top)
        note(*result.notes)
        _print_submission(result, variant, output_format)
    else:
        overrides = InputOverrides.of(config, repo_url, cache, offline)
        result = explain_task(url, submission, task, overrides, strict=strict, language=language)
        note(*result.notes)
        _print_task(result, output_format)
    say(result.warnings, output_format)
    require_complete(result.manifest)
    if isinstance(result, ExplainedTask) and any(code.is_fault for _, code in result.attempts):
        raise SystemExit(1)


def _print_submission(result: ExplainedSubmission, variant: Variant, output_format: str) -> None:
    if output_format not in FOR_READING:
        print_rows(map(asdict, result.boards), output_format)
        return
    for board in result.boards:
        subject = f"{board.language}, {result.submission.label or result.submission.name}"
        say([title(result.manifest, subject, *variant.switches())], output_format)
        say(board.sentences, output_format)
        for heading, rows in (("Net units by role", board.roles), ("Across the roles", board.kinds)):
            if any(row["own_units"] is not None for row in rows):
                lines = (
                    {"part": row["part"], **_sizes(row, board.baseline), "what it is": PART_MEANINGS[row["part"]]}
                    for row in rows
                )
                print_rows(lines, output_format, title=heading)
        if board.tasks:
            lines = ({"task": row["task_id"], **_sizes(row, board.baseline), **_largest(row)} for row in board.tasks)
            print_rows(lines, output_format, title="The tasks that weigh most")


def _sizes(row: Row, baseline: str) -> Row:
    excess = UNKNOWN if row["excess"] is None else f"{round(row['excess'], 3) + 0:+.3f}"
    return {"units": tenths(row["own_units"]), baseline: tenths(row["base_units"]), "of the ratio": excess}


def _largest(task: Row) -> Row:
    found = task["definition"]
    return {"largest change": found and f"{found['name']} ({found['change']}, {found['net_units']:+,})"}


def _print_task(result: ExplainedTask, output_format: str) -> None:
    if output_format not in FOR_READING:
        print_rows(({**row, **_code_columns(code)} for row, code in result.attempts), output_format)
        note(*(f"{row['submission']}: {code.why_not}" for row, code in result.attempts if code.why_not))
        return
    first = result.attempts[0][0]
    base = [f"{first['repo']} at {first['base_commit'][:12]}"] if first["repo"] and first["base_commit"] else []
    keys = [name for name in ("language", "attempt") if any(row[name] != first[name] for row, _ in result.attempts)]
    summary = [_summary(row, keys) for row, _ in result.attempts]
    print_rows(summary, output_format, title=title(result.manifest, result.task_id, *base))
    for row, code in result.attempts:
        name = ", ".join([row["submission"], *(f"{key} {row[key]}" for key in keys)])
        if row["definitions"]:
            ordered = sorted(row["definitions"], key=lambda each: -abs(each["net_units"]))
            print_rows(ordered, output_format, title=f"{name}: definitions")
        if code.why_not or not code.files:
            say([f"{name}: {code.why_not or 'Its patch changes no file in scope.'}"], output_format)
        for file in code.files:
            heading = f"{name}: {file.path}, +{len(file.added):,} -{len(file.deleted):,} units"
            print_rows(_diff_rows(file.diff), output_format, title=heading)


def _summary(row: Row, keys: Sequence[str]) -> Row:
    return {
        "side": _SIDES[row["side"]],
        **{name: row[name] for name in ("submission", *keys, "outcome", "net_units", "duplicated_units")},
        "by role": row["roles"] and by_role((each["role"], each["net_units"]) for each in row["roles"]),
    }


def _code_columns(code: ChangedCode) -> Row:
    lines = [{"path": file.path, **line._asdict()} for file in code.files for line in file.diff]
    return {"why_not": code.why_not, "lines": None if code.why_not else lines}


def _diff_rows(diff: Sequence[DiffLine]) -> Iterator[Row]:
    width = len(str(max((line.line for line in diff), default=0)))
    for line in diff:
        if line.follows_gap:
            yield {"line": "", "units": "", "code": "..."}
        counts = [f"{sign}{count}" for sign, count in (("+", line.units_added), ("-", line.units_deleted)) if count]
        code = f"{line.sign} {line.text.expandtabs(4)}".rstrip()
        yield {"line": f"{line.line:>{width}}", "units": " ".join(counts), "code": code}
