"""Scores a model as a reviewer: bugs found on branches with one planted bug, and false alarms on clean ones.

Each file in review_cases/ gives two branches. `base` and `head` are a file before and after a sound change, and
swapping `right` for `wrong` in `head` plants the bug. `proof` passes on the clean branch and fails on the other; the
tests run it, and the reviewer never sees it.
"""

import sys
import tempfile
import tomllib
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import click

from parsimony.core.errors import InputError, ParsimonyError
from parsimony.git.running import run_git
from parsimony.review.findings import Finding, ReviewError, Revision
from parsimony.review.prompt import REVIEWER_FILE
from pipeline.cli.output import FORMATS, note, print_rows
from pipeline.operations.review import review

SLACK = 1  # lines by which a finding may miss the planted ones
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
GIT_SETTINGS = {
    "user.name": "Evaluation",
    "user.email": "evaluation@example.com",
    "commit.gpgsign": "false",
    "core.hooksPath": "/dev/null",
}


@dataclass(frozen=True)
class Case:
    name: str
    bug: str
    path: str
    base: str
    head: str
    right: str
    wrong: str
    proof: str

    def code(self, planted: bool) -> str:
        return self.head.replace(self.right, self.wrong) if planted else self.head

    def bug_lines(self, revision: Revision) -> set[int]:
        """At head, the planted lines. At the base, the lines that the change removes in their place."""
        start = self.head.count("\n", 0, self.head.index(self.right))
        end = start + self.wrong.count("\n")
        spans = [(start, end)]
        if revision == "base":
            edits = SequenceMatcher(None, self.base.splitlines(), self.code(planted=True).splitlines()).get_opcodes()
            spans = [
                (old_start, old_end)
                for kind, old_start, old_end, new_start, new_end in edits
                if kind in ("replace", "delete") and new_start <= end and start <= new_end
            ]
        return {index + 1 for first, stop in spans for index in range(first - SLACK, stop + SLACK)}

    def build(self, folder: Path, planted: bool, reviewer: Path | None = None) -> None:
        """A repository with the change checked out, on a branch off main."""
        run_git(folder, ["init", "--quiet", "--initial-branch=main"])
        standard = {REVIEWER_FILE: reviewer.read_bytes()} if reviewer else {}
        _commit(folder, {self.path: self.base.encode(), **standard})
        run_git(folder, ["switch", "--quiet", "--create", "change"], settings=GIT_SETTINGS)
        _commit(folder, {self.path: self.code(planted).encode()})

    def score(self, planted: bool, findings: list[Finding]) -> str:
        alarms = [finding for finding in findings if finding.severity != "nit"]
        if not planted:
            return "false alarm" if alarms else "passed"
        placed = [each for each in alarms if each.verified and each.file == self.path]
        return "found" if any(each.line in self.bug_lines(each.revision) for each in placed) else "missed"


def load_cases() -> dict[str, Case]:
    files = sorted(Path(__file__).with_name("review_cases").glob("*.toml"))
    return {file.stem: Case(file.stem, **tomllib.loads(file.read_text(encoding="utf-8"))) for file in files}


def _commit(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    run_git(folder, ["add", "--force", "."])
    run_git(folder, ["commit", "--quiet", "--message=Change"], settings=GIT_SETTINGS)


def evaluate(case: Case, planted: bool, reviewer: Path | None, config: Path | None, options: Any) -> dict[str, Any]:
    row: dict[str, Any] = {"case": case.name, "planted_bug": case.bug if planted else None}
    with tempfile.TemporaryDirectory() as folder:
        case.build(Path(folder), planted, reviewer)
        try:
            outcome = review(Path(folder), base="main", config=config, **options)
        except ReviewError as error:
            return row | {"result": "error", "said": [str(error)]}
    if outcome.review is None:
        raise InputError("choose the model to score, with --provider and --model.")
    findings = outcome.findings
    said = [f"{finding.severity} {finding.location}: {finding.problem}" for finding in findings]
    return row | {"result": case.score(planted, findings), "said": said}


def summary(rows: list[dict[str, Any]]) -> str:
    count = [row["result"] for row in rows].count
    return (
        f"Bugs found: {count('found')} of {count('found') + count('missed')} reviewed. "
        f"False alarms: {count('false alarm')} of {count('false alarm') + count('passed')} clean branches reviewed. "
        f"Errors, which count as neither: {count('error')} of {len(rows)}."
    )


@click.command(help=__doc__)
@click.option("--provider", type=click.Choice(["anthropic", "openai"]))
@click.option("--model")
@click.option("--base-url")
@click.option("--config", type=FILE, help="Settings, as for `parsimony review`.")
@click.option("--reviewer", type=FILE, help="A reviewer definition to score in place of the built-in.")
@click.option("--case", "names", type=click.Choice(list(load_cases())), multiple=True, help="Only these cases.")
@click.option("--format", "output_format", type=click.Choice(FORMATS), default="table")
def main(
    config: Path | None, reviewer: Path | None, names: tuple[str, ...], output_format: str, **options: Any
) -> None:
    cases, rows = load_cases(), []
    try:
        for name in names or cases:
            for planted in (True, False):
                rows.append(evaluate(cases[name], planted, reviewer, config, options))
                note(f"{name}, {'with its bug' if planted else 'clean'}: {rows[-1]['result']}")
    except ParsimonyError as error:
        note(f"Error: {error}")
        sys.exit(error.exit_code)
    print_rows(rows, output_format, columns=["case", "result", "planted_bug", "said"])
    note(summary(rows))
    sys.exit(any(row["result"] == "error" for row in rows))


if __name__ == "__main__":
    main()
