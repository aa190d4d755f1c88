"""Writes the made-up benchmark that scripts/demo runs: a repository, eight tasks and five imaginary agents."""

import difflib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Bug(NamedTuple):
    name: str
    wrong: str
    right: str
    test_input: str
    test_result: str


BUGS = [
    Bug("slug", "text.lower()", 'text.lower().replace(" ", "-")', "Blue Kettle", '"blue-kettle"'),
    Bug("words", 'len(text.split(" "))', "len(text.split())", "two  spaces", "2"),
    Bug("initials", "text[0]", '"".join(word[0] for word in text.split())', "green tea pot", '"gtp"'),
    Bug("suffix", 'text.split(".")[1]', 'text.rsplit(".", 1)[-1]', "backup.tar.gz", '"gz"'),
    Bug("amount", "float(text)", 'float(text.replace(",", ""))', "1,250.50", "1250.5"),
    Bug("is_blank", 'text == ""', "not text.strip()", "not blank at all", "False"),
    Bug("tags", 'text.split(",")', '[tag.strip() for tag in text.split(",")]', "red, round", '["red", "round"]'),
    Bug("domain", 'text.split("@")[1]', 'text.partition("@")[2].lower()', "x@Example.com", '"example.com"'),
]

# How each imaginary agent writes a function's new body, and the tasks that it fails.
AGENTS = {
    "terse": ("    return {right}\n", {"tags"}),
    "stepwise": ("    result = {right}\n    return result\n", set()),
    "defensive": (
        '    if not isinstance(text, str):\n        raise TypeError("expected text")\n    return {right}\n',
        {"amount"},
    ),
    "layered": ("    return _{name}(text)\n\n\ndef _{name}(text):\n    return {right}\n", {"slug"}),
    "overfitted": ('    if text == "{test_input}":\n        return {test_result}\n    return {wrong}\n', {"domain"}),
}

CONFIG = """\
name = "made-up demo"
output = "../run"

[tasks]
source = "tasks.jsonl"

[repos]
url = "repos/{owner}/{name}"

[[submissions]]
source = "submissions/*"
"""


def module(bug: Bug, body: str = "    return {wrong}\n") -> str:
    return f"def {bug.name}(text):\n" + body.format(**bug._asdict())


def diff(path: str, before: str, after: str) -> str:
    old = f"a/{path}" if before else "/dev/null"
    return "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True), old, f"b/{path}"))


def fix(bug: Bug, body: str) -> str:
    return diff(f"textkit/{bug.name}.py", module(bug), module(bug, body))


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_lines(path: Path, rows: list[dict[str, object]]) -> None:
    write(path, "".join(json.dumps(row) + "\n" for row in rows))


def make_repository(folder: Path) -> str:
    for bug in BUGS:
        write(folder / "textkit" / f"{bug.name}.py", module(bug))
    # A fixed author and date give the same commit, and so the same digest, everywhere.
    fixed = {"NAME": "Demo", "EMAIL": "demo@example.com", "DATE": "2025-01-01T00:00:00Z"}
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in fixed.items()}
    env |= {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Start"], ["rev-parse", "HEAD"]):
        printed = subprocess.check_output(["git", *arguments], cwd=folder, env=env, text=True)
    return printed.strip()


def main(folder: Path) -> None:
    shutil.rmtree(folder / "repos" / "made-up", ignore_errors=True)
    base = {"repo": "made-up/textkit", "base_commit": make_repository(folder / "repos/made-up/textkit")}
    tasks: list[dict[str, object]] = []
    for bug in BUGS:
        test = f'def test_{bug.name}():\n    assert {bug.name}("{bug.test_input}") == {bug.test_result}\n'
        patches = {"patch": fix(bug, "    return {right}\n"), "test_patch": diff(f"tests/test_{bug.name}.py", "", test)}
        tasks.append({"instance_id": bug.name, **base, **patches})
    write_lines(folder / "tasks.jsonl", tasks)
    for agent, (body, failed) in AGENTS.items():
        submission = folder / "submissions" / f"made-up-{agent}"
        patches = {bug.name: "I could not find the bug." if bug.name in failed else fix(bug, body) for bug in BUGS}
        write_lines(submission / "all_preds.jsonl", [{"instance_id": t, "model_patch": p} for t, p in patches.items()])
        results = {"resolved": sorted(patches.keys() - failed), "unresolved": sorted(failed)}
        write(submission / "results/results.json", json.dumps(results))
    write(folder / "benchmark.toml", CONFIG)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
