"""Prints a review. A model wrote much of it, prompted by a stranger's diff, so all of it stays text."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import click

from parsimony.review.findings import Finding
from parsimony.review.prompt import figures
from parsimony.review.rounds import ROUNDS, Outcome, Review
from pipeline.cli.output import escape_markdown, note, print_rows
from pipeline.io.escaping import escape_terminal
from pipeline.model.row import Row

_FLAGS_SHOWN, _FILES_SHOWN = 10, 20
_BLOCK_MARK = re.compile(r"^(?=[#+=-])")
_REVIEWDOG_SEVERITIES = {"blocker": "ERROR", "should-fix": "WARNING", "nit": "INFO"}
_REVIEW_COLUMNS = (
    *("provider", "model", "server", "reviewed_commit", "prompt_source", "criteria_source", "criteria", "tests"),
    *("parts", "turns", "input_tokens", "output_tokens", "checked"),
)


def show(outcome: Outcome, output_format: str) -> None:
    for warning in outcome.warnings:
        note(f"Warning: {warning}")
    if output_format in ("table", "markdown"):
        _show_for_reading(outcome, output_format)
    elif output_format == "rdjsonl":
        for finding in outcome.findings:
            click.echo(json.dumps(_diagnostic(finding, outcome)))
        for line in (_headline(outcome), *_sizes(outcome), *_criteria(outcome), *_circumstances(outcome)):
            note(escape_terminal(line))
    else:
        rows = list(_rows(outcome))
        if output_format == "json":  # each object with its own keys only, to keep it short
            click.echo("[" + ",\n ".join(map(json.dumps, rows)) + "]")
        else:
            print_rows(rows, output_format, columns=list(dict.fromkeys(key for row in rows for key in row)))
        note(escape_terminal(_headline(outcome)))


def _show_for_reading(outcome: Outcome, output_format: str) -> None:
    _say([_headline(outcome)], output_format)
    if outcome.findings:
        print_rows(map(_finding_row, outcome.findings), output_format, title="Findings")
    elif outcome.review and not outcome.out_of_rounds:
        _say([f"Checked: {_one_line(item)}" for item in outcome.review.checked], output_format)
    if outcome.measurements:
        rows = [figures(measurement) for measurement in outcome.measurements]
        columns = [column for column in rows[0] if any(row[column] not in (None, ()) for row in rows)]
        print_rows(rows, output_format, columns=columns, title=f"Size against {outcome.base}")
    else:
        _say(["Size: no file of a measured language changed."], output_format)
    if flags := _flags(outcome):
        more = f" ({_FLAGS_SHOWN} of {len(flags)}; --format json has all)" if len(flags) > _FLAGS_SHOWN else ""
        print_rows(flags[:_FLAGS_SHOWN], output_format, title=f"Flags{more}")
    _say(_criteria(outcome), output_format)
    _say(_circumstances(outcome), output_format)


def _say(lines: Iterable[str], output_format: str) -> None:
    if output_format == "markdown":
        text = "\n\n".join(_BLOCK_MARK.sub(r"\\", escape_markdown(line.strip())) for line in lines)
    else:
        text = "\n".join(escape_terminal(line, keep="\t") for line in lines)
    if text:
        encoding = sys.stdout.encoding or "utf-8"
        click.echo(f"{text}\n".encode(encoding, "backslashreplace").decode(encoding))


def _headline(outcome: Outcome) -> str:
    if outcome.review is None:
        return f"No review took place: {outcome.why_not_reviewed}"
    counts = Counter(finding.severity for finding in outcome.findings)
    found = ", ".join(f"{count} {severity}" for severity, count in counts.items()) or "no findings"
    if outcome.out_of_rounds:
        return (
            f"Handed over to a person. No review of {outcome.commit[:12]} took place: this branch has used its "
            f"{ROUNDS} rounds. The last, of {outcome.review.commit[:12]}, left {found}. A third round needs --reset."
        )
    when = f"round {outcome.round} of {ROUNDS}" + (", stored result" if outcome.stored else "")
    if outcome.review.commit != outcome.commit:
        when += f" of the earlier commit {outcome.review.commit[:12]}: a merge is not reviewed again"
    if outcome.state == "incomplete":
        done = f"{len(outcome.review.finished_parts)} of {outcome.review.parts} parts"
        return f"Incomplete, with {found} after {done} ({when}): {outcome.review.unfinished} Run it again for the rest."
    if outcome.state == "handed-over":
        return f"Handed over to a person, with {found} ({when}). A third round needs --reset."
    return f"Findings: {found} ({when})." if counts else f"Approved ({when})."


def _criteria(outcome: Outcome) -> list[str]:
    if outcome.review is None or outcome.review.criteria is None:
        return []
    lines = [f"  {line}" for line in outcome.review.criteria.text.splitlines() if line.strip()]
    return [f"Criteria, from {outcome.review.criteria.source}:", *lines]


def _circumstances(outcome: Outcome) -> Iterator[str]:
    for reason in sorted(set(outcome.withheld.values())):
        yield from _files(f"Withheld ({reason})", [path for path, why in outcome.withheld.items() if why == reason])
    if review := outcome.review:
        yield from _files("Secrets masked in", review.masked)
        yield from _files("Read by the reviewer", review.read)
    if review and review.parts:
        if review.tests:
            yield f"The tests {review.tests}."
        parts = f" in {review.parts} parts" if review.parts > 1 else ""
        yield (
            f"{review.terms.model} at {review.terms.server} reviewed {review.commit[:12]}{parts}: {review.usage}. "
            f"Prompt: {review.prompt_source}."
        )
    yield from (f"Note: {text}" for text in outcome.notes)


def _files(label: str, paths: list[str]) -> Iterator[str]:
    more = f" and {len(paths) - _FILES_SHOWN} more (--format json has all)" if len(paths) > _FILES_SHOWN else ""
    if paths:
        yield f"{label}: {', '.join(paths[:_FILES_SHOWN])}{more}."


def _sizes(outcome: Outcome) -> Iterator[str]:
    for each in outcome.measurements:
        size = each.status if each.net_units is None else f"{each.net_units:+} net units"
        yield f"Size, {each.language}: " + ", ".join([size, *each.flags])


def _flags(outcome: Outcome) -> list[Row]:
    return [
        {"flag": flag.flag, "file": flag.path, "line": flag.line, "reason": flag.reason}
        for measurement in outcome.measurements
        for flag in measurement.flag_details
    ]


def _finding_row(finding: Finding) -> Row:
    return {
        "severity": finding.severity,
        "location": finding.location + ("" if finding.verified else " (unverified)"),
        "problem": _one_line(finding.problem),
        "trigger": _one_line(finding.trigger),
    }


def _rows(outcome: Outcome) -> Iterator[Row]:
    yield {
        "section": "review",
        "verdict": outcome.state,
        "summary": _headline(outcome),
        **{name: getattr(outcome, name) for name in ("base", "commit", "round", "stored")},
        **(_review_facts(outcome.review) if outcome.review else dict.fromkeys(_REVIEW_COLUMNS)),
        "notes": outcome.notes,
        "withheld": [f"{path} ({reason})" for path, reason in outcome.withheld.items()],
        "masked": outcome.review.masked if outcome.review else [],
        "read": outcome.review.read if outcome.review else [],
    }
    yield from ({"section": "finding", **finding.model_dump()} for finding in outcome.findings)
    yield from ({"section": "measurement", **figures(measurement)} for measurement in outcome.measurements)
    yield from ({"section": "flag", **flag} for flag in _flags(outcome))


def _review_facts(review: Review) -> Row:
    facts = dict(review) | dict(review.terms) | dict(review.usage) | {"reviewed_commit": review.commit}
    if review.criteria:
        facts |= {"criteria_source": review.criteria.source, "criteria": review.criteria.text}
    return {column: facts.get(column) for column in _REVIEW_COLUMNS}


def _diagnostic(finding: Finding, outcome: Outcome) -> dict[str, Any]:
    """Returns a finding for reviewdog, which posts the message as Markdown, and knows only the lines at HEAD."""
    row = _finding_row(finding)
    where = "" if finding.verified and finding.revision == "head" else f" at {row['location']}"
    line = max(finding.line, 1) if finding.revision == "head" else 1
    if outcome.review and outcome.out_of_rounds:
        where, line = f" at {row['location']} in the earlier commit {outcome.review.commit[:12]}", 1
        where += " (no rounds are left, so HEAD was not reviewed)"
    return {
        "message": escape_markdown(f"{finding.severity}{where}: {row['problem']} Trigger: {row['trigger']}"),
        "severity": _REVIEWDOG_SEVERITIES[finding.severity],
        "location": {"path": finding.file, "range": {"start": {"line": line}}},
    }


def _one_line(text: str) -> str:
    return " ".join(line.strip() for line in text.splitlines() if line.strip())
