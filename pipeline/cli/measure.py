"""`parsimony measure`."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, BinaryIO

import click

from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from parsimony.explaining.lines import FileExplanation
from parsimony.git.budget import Budget
from parsimony.git.team_config import TeamConfig
from pipeline.cli.output import by_role, escape_markdown, note, print_rows
from pipeline.io.escaping import escape_terminal
from pipeline.operations.measure import LanguageResult, MeasuredChange, measure_change, measure_for_stop_hook

_FIGURES = ("net_units", "units_added", "units_deleted", "churn", "complexity_delta", "files_changed")
_COLUMNS = ["language", *(field.name for field in fields(Measurement) if field.name != "language")]
_NESTED = ("files", "definitions", "roles")
_UNIT_COLUMNS = ("language", "path", "change", "line", "unit", "source")


def command(
    patch_file: BinaryIO | None,
    repo: str,
    staged: bool,
    worktree: bool,
    head: str | None,
    stop_hook: bool,
    base: str | None,
    languages: tuple[str, ...],
    explain: bool,
    max_net: int | None,
    max_churn: int | None,
    max_total: int | None,
    require_budget: bool,
    tests: BinaryIO | None,
    only: tuple[str, ...],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    cache: Path | None,
    output_format: str,
) -> None:
    if sum(map(bool, (patch_file, staged, worktree or stop_hook, head))) > 1:
        raise click.UsageError("Give only one of PATCH, --staged, --worktree, --head and --stop-hook.")
    flags = TeamConfig(Budget(max_net, max_churn, max_total), Scope(include=include, exclude=exclude, only=only))
    if stop_hook:
        hook_input = sys.stdin.buffer.read()
        found = measure_for_stop_hook(hook_input, repo, flags, base=base, languages=languages, cache=cache)
        if found and not found.ok:
            note(*map(escape_terminal, _advice_to_an_agent(found)))
            sys.exit(2)
        return
    change = measure_change(
        repo,
        patch_file,
        flags,
        base=base,
        head=head,
        work="staged" if staged else "worktree" if worktree else None,
        languages=languages,
        tests_file=tests,
        explain=explain,
        needs_budget=require_budget,
        cache=cache,
    )
    note(*change.notes)
    _show(change, output_format, explain)
    if not change.ok:
        sys.exit(1)


def _advice_to_an_agent(change: MeasuredChange) -> Iterator[str]:
    yield from change.verdict
    yield from _failures([result.measurement for result in change.results if not result.within_budget])
    if change.largest:
        yield "The largest new definitions:"
        yield from (f"  {each.path}:{each.line}: {each.name}, {each.units:,} units" for each in change.largest)
    yield (
        "A unit is a name, a literal, an operator or a statement; comments, layout and tests are free. "
        "Reuse what exists and delete what the task does not need, or tell the user why the change must be this large."
    )


def _show(change: MeasuredChange, output_format: str, explain: bool) -> None:
    results = change.results
    if output_format in ("table", "markdown"):
        _show_to_people(change, output_format, explain)
        return
    budget = ["within_budget"] if change.verdict else []
    if output_format == "json":
        records = (_record(result) | {"not_counted": _not_counted(change, result)} for result in results)
        print_rows(records, "json", columns=[*_COLUMNS, "not_counted", *budget, *(["explanation"] if explain else [])])
    elif explain:
        print_rows((unit for result in results for unit in _units(result)), "csv", columns=_UNIT_COLUMNS)
    else:
        flat = (_record(result) | {"flag_details": _flag_lines(result.measurement)} for result in results)
        print_rows(flat, "csv", columns=[*(name for name in _COLUMNS if name not in _NESTED), *budget])
    for line in (*_failures([result.measurement for result in results]), *change.verdict):
        note(line)
    for file in change.uncounted:
        lines = "lines unknown" if file.lines_added is None else f"+{file.lines_added} -{file.lines_deleted} lines"
        note(escape_terminal(f"Not counted: {file.path} ({lines}): {file.reason}"))


def _not_counted(change: MeasuredChange, result: LanguageResult) -> list[dict[str, Any]]:
    return [file._asdict() for file in change.uncounted if file.language == result.measurement.language]


def _record(result: LanguageResult) -> dict[str, Any]:
    measurement = result.measurement
    return {name: getattr(measurement, name) for name in _COLUMNS} | {
        **{name: _dicts(getattr(measurement, name)) for name in (*_NESTED, "flag_details")},
        "within_budget": result.within_budget,
        "explanation": [{name: unit[name] for name in _UNIT_COLUMNS[1:]} for unit in _units(result)],
    }


def _dicts(records: Sequence[Any] | None) -> list[dict[str, Any]] | None:
    return None if records is None else [record._asdict() for record in records]


def _flag_lines(measurement: Measurement) -> list[str]:
    return [f"{flag.path}:{flag.line}: {flag.flag}: {flag.reason}" for flag in measurement.flag_details]


def _units(result: LanguageResult) -> Iterator[dict[str, Any]]:
    for file in result.explanation:
        for change, units in (("deleted", file.deleted), ("added", file.added)):
            for unit in units:
                values = (result.measurement.language, file.path, change, unit.line, unit.label, unit.source)
                yield dict(zip(_UNIT_COLUMNS, values, strict=True))


def _show_to_people(change: MeasuredChange, output_format: str, explain: bool) -> None:
    rows = [result.measurement for result in change.results]
    if rows:
        columns = ("language", "status", *_FIGURES)
        print_rows(({name: getattr(row, name) for name in columns} for row in rows), output_format)
        click.echo()
    remarks = [] if rows else ["No file changed in a language that is measured."]
    remarks += [*change.verdict, *_failures(rows), *(line for row in rows for line in _remarks(row, explain))]
    for line in remarks:
        click.echo(f"- {escape_markdown(line)}" if output_format == "markdown" else escape_terminal(line))
    if remarks:
        click.echo()
    for title, entries in (("Largest new definitions", change.largest), ("Not counted", change.uncounted)):
        if entries:
            print_rows((entry._asdict() for entry in entries), output_format, title=title)
    if flags := [flag._asdict() for row in rows for flag in row.flag_details]:
        print_rows(flags, output_format, title="Flags")
    if explain and (definitions := _dicts([each for row in rows for each in row.definitions or ()])):
        print_rows(sorted(definitions, key=lambda each: -abs(each["net_units"])), output_format, title="Definitions")
    for result in change.results:
        for file in result.explanation:
            if lines := list(_explained_lines(file)):
                print_rows(lines, output_format, title=f"{file.path}: +{len(file.added)} -{len(file.deleted)}")


def _explained_lines(file: FileExplanation) -> Iterator[dict[str, Any]]:
    lines: dict[tuple[int, bool, str], list[str]] = defaultdict(list)
    for added, units in ((False, file.deleted), (True, file.added)):
        for unit in units:
            lines[unit.line, added, unit.source].append(unit.label)
    for (line, added, source), labels in sorted(lines.items()):
        count = f"{'+' if added else '-'}{len(labels)}"
        yield {"line": line, "count": count, "source": source.expandtabs(4).strip(), "units": labels}


def _failures(rows: Sequence[Measurement]) -> Iterator[str]:
    return (f"{row.language}: {row.status}: {row.detail}" for row in rows if row.status != "measured")


def _remarks(row: Measurement, explain: bool) -> Iterator[str]:
    if explain and (roles := by_role(row.roles or ())):
        yield f"{row.language}: net units by role: {roles}"
    if row.duplicated_units:
        yield f"{row.language}: {row.duplicated_units:,} added units repeat other code of the changed files"
    if row.repairs:
        yield f"{row.language}: the patch needed repairs: {', '.join(row.repairs)}"
    if row.moved_units:
        yield f"{row.language}: {row.moved_units:,} units only moved; churn without them is {row.churn_without_moves:,}"
    if row.net_units_guarded not in (None, row.net_units):
        yield f"{row.language}: net units, guarded against gaming: {row.net_units_guarded:,}"
    if row.status == "measured" and row.flags_unchecked:
        yield f"{row.language}: not checked for {', '.join(row.flags_unchecked)}"
