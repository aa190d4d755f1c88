"""How `measure` prints its results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import click

from parsimony.core.measurement import Measurement
from parsimony.explaining import FileExplanation
from pipeline.cli.output import escape_markdown, note, print_rows
from pipeline.io.escaping import escape_terminal
from pipeline.model.row import Row

_FIGURES = ("net_units", "units_added", "units_deleted", "churn", "complexity_delta", "files_changed")
_COLUMNS = ["language", *(field.name for field in fields(Measurement) if field.name != "language")]
_UNIT_COLUMNS = ("language", "path", "change", "line", "unit", "source")
_MOST_EXCLUDED_SHOWN = 10


class Measured(NamedTuple):
    measurement: Measurement
    explanation: tuple[FileExplanation, ...] = ()


def within_budget(measurement: Measurement, max_net: int | None) -> bool:
    """What could not be measured is not known to fit. A change to excluded files alone has nothing that counts."""
    if max_net is None or measurement.status == "out_of_scope":
        return True
    return measurement.net_units is not None and measurement.net_units <= max_net


def show(results: Sequence[Measured], output_format: str, explain: bool, max_net: int | None) -> None:
    rows = [result.measurement for result in results]
    if output_format in ("table", "markdown"):
        _show_to_people(results, output_format, max_net)
        return
    budget = [] if max_net is None else ["within_budget"]
    if output_format == "json":
        records = (_record(result, max_net) for result in results)
        print_rows(records, "json", columns=[*_COLUMNS, *budget, *(["explanation"] if explain else [])])
    elif explain:
        print_rows((unit for result in results for unit in _units(result)), "csv", columns=_UNIT_COLUMNS)
    else:
        flat = (_record(result, max_net) | {"flag_details": _flag_lines(result.measurement)} for result in results)
        print_rows(flat, "csv", columns=[*(name for name in _COLUMNS if name != "files"), *budget])
    for line in (*_failures(rows), *_verdict(rows, max_net)):
        note(line)


def _record(result: Measured, max_net: int | None) -> dict[str, Any]:
    measurement = result.measurement
    return {name: getattr(measurement, name) for name in _COLUMNS} | {
        "files": [file._asdict() for file in measurement.files],
        "flag_details": [flag._asdict() for flag in measurement.flag_details],
        "within_budget": within_budget(measurement, max_net),
        "explanation": [{name: unit[name] for name in _UNIT_COLUMNS[1:]} for unit in _units(result)],
    }


def _flag_lines(measurement: Measurement) -> list[str]:
    return [f"{flag.path}:{flag.line}: {flag.flag}: {flag.reason}" for flag in measurement.flag_details]


def _units(result: Measured) -> Iterator[Row]:
    for file in result.explanation:
        for change, units in (("deleted", file.deleted), ("added", file.added)):
            for unit in units:
                values = (result.measurement.language, file.path, change, unit.line, unit.label, unit.source)
                yield dict(zip(_UNIT_COLUMNS, values, strict=True))


def _show_to_people(results: Sequence[Measured], output_format: str, max_net: int | None) -> None:
    rows = [result.measurement for result in results]
    if rows:
        columns = ("language", "status", *_FIGURES)
        print_rows(({name: getattr(row, name) for name in columns} for row in rows), output_format)
        click.echo()
    remarks = [] if rows else ["No file changed in a language that is measured."]
    remarks += [*_verdict(rows, max_net), *_failures(rows), *(line for row in rows for line in _remarks(row))]
    for line in remarks:
        click.echo(f"- {escape_markdown(line)}" if output_format == "markdown" else escape_terminal(line))
    if remarks:
        click.echo()
    if flags := [flag._asdict() for row in rows for flag in row.flag_details]:
        print_rows(flags, output_format, title="Flags")
    for result in results:
        for file in result.explanation:
            if lines := list(_explained_lines(file)):
                print_rows(lines, output_format, title=f"{file.path}: +{len(file.added)} -{len(file.deleted)}")


def _explained_lines(file: FileExplanation) -> Iterator[Row]:
    lines: dict[tuple[int, bool, str], list[str]] = defaultdict(list)
    for added, units in ((False, file.deleted), (True, file.added)):
        for unit in units:
            lines[unit.line, added, unit.source].append(unit.label)
    for (line, added, source), labels in sorted(lines.items()):
        count = f"{'+' if added else '-'}{len(labels)}"
        yield {"line": line, "count": count, "source": source.expandtabs(4).strip(), "units": labels}


def _verdict(rows: Sequence[Measurement], max_net: int | None) -> Iterator[str]:
    failed = [row for row in rows if not within_budget(row, max_net)]
    for row in failed:
        if row.net_units is None:
            yield f"Budget not met: {row.language} could not be measured."
        else:
            yield f"Over budget: {row.language} has {row.net_units:,} net units, and the limit is {max_net:,}."
    if max_net is not None and not failed:
        yield f"Within the budget of {max_net:,} net units for each language."


def _failures(rows: Sequence[Measurement]) -> Iterator[str]:
    return (f"{row.language}: {row.status}: {row.detail}" for row in rows if row.status != "measured")


def _remarks(row: Measurement) -> Iterator[str]:
    if row.repairs:
        yield f"{row.language}: the patch needed repairs: {', '.join(row.repairs)}"
    if row.moved_units:
        yield f"{row.language}: {row.moved_units:,} units only moved; churn without them is {row.churn_without_moves:,}"
    if row.net_units_guarded not in (None, row.net_units):
        yield f"{row.language}: net units, guarded against the flags below: {row.net_units_guarded:,}"
    if excluded := [f"{file.path} ({file.excluded_because})" for file in row.files if file.excluded_because]:
        more = len(excluded) - _MOST_EXCLUDED_SHOWN
        listed = ", ".join(excluded[:_MOST_EXCLUDED_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
        yield f"{row.language}: not counted: {listed}"
    if row.status == "measured" and row.flags_unchecked:
        yield f"{row.language}: not checked for {', '.join(row.flags_unchecked)}"
