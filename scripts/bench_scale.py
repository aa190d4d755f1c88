"""Runs generated, all-different patches to the real files that a benchmark's reference patches change.

Each patch has one to three hunks, and each hunk inserts a statement or wraps one in a condition.
"""

import ast
import random
import tempfile
import warnings
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import tomli_w
from timing import Timing, benchmark_parser, repository_flags, time_command

from parsimony.core.cache_folder import default_cache
from parsimony.measuring import prepare
from pipeline.io.config_files import load_config
from pipeline.io.locations import Folder
from pipeline.operations.base_sources import base_source
from pipeline.sources import load_benchmark
from pipeline.store.manifest import read_manifest

SUBMISSIONS = 20
CONTEXT = 3
EDITS = (
    "+{indent}seen_{n} = lookup(key, default={n})\n {line}",
    "-{line}+{indent}if state.count > {n}:\n+    {line}",
    "+{indent}for item in pending_{n}:\n+{indent}    handle(item, {n})\n {line}",
)


class Target(NamedTuple):
    task_id: str
    path: str
    lines: list[str]
    editable: list[int]  # statements of one line, far enough apart for a hunk each


def find_targets(options: Namespace) -> list[Target]:
    config = load_config(options.config)
    source = base_source(config, options.repo_url, options.cache)
    targets = []
    for task in load_benchmark(config, cache=options.cache or default_cache()).tasks:
        patch, commit = prepare(task.reference_patch), task.base_commit or ""
        for change in patch.changes(source.read(task.repo, {commit: patch.base_paths})[commit])[:1]:
            lines = [line + "\n" for line in change.before.decode().split("\n")[:-1]]
            if editable := editable_lines(lines):
                targets.append(Target(task.task_id, change.path, lines, editable))
    return targets


def editable_lines(lines: list[str]) -> list[int]:
    with warnings.catch_warnings(action="ignore"):
        nodes = [node for node in ast.walk(ast.parse("".join(lines))) if isinstance(node, ast.Assign | ast.Return)]
    found = [-CONTEXT - 1]
    for node in sorted(nodes, key=lambda node: node.lineno):
        index = node.lineno - 1
        alone = node.lineno == node.end_lineno and not lines[index][: node.col_offset].strip()
        if alone and found[-1] + 2 * CONTEXT < index < len(lines) - CONTEXT:
            found.append(index)
    return found[1:]


def generate_patch(target: Target, number: int, chance: random.Random) -> str:
    parts, added = [f"--- a/{target.path}\n+++ b/{target.path}\n"], 0
    hunks = min(chance.choice((1, 1, 2, 3)), len(target.editable))
    for index in sorted(chance.sample(target.editable, hunks)):
        line, start = target.lines[index], index - CONTEXT + 1
        edit = chance.choice(EDITS).format(line=line, indent=line[: -len(line.lstrip())], n=number)
        growth = sum({"+": 1, "-": -1}.get(text[:1], 0) for text in edit.split("\n"))
        parts.append(f"@@ -{start},{2 * CONTEXT + 1} +{start + added},{2 * CONTEXT + 1 + growth} @@\n")
        parts += [f" {text}" for text in target.lines[index - CONTEXT : index]]
        parts += [edit, *(f" {text}" for text in target.lines[index + 1 : index + 1 + CONTEXT])]
        added += growth
    return "".join(parts)


def write_benchmark(options: Namespace, targets: list[Target], count: int, folder: Path) -> Path:
    chance = random.Random(count)
    folder.mkdir()
    for start in range(0, count, 50_000):
        rows = [
            {
                "submission": f"generated-{number // len(targets) % SUBMISSIONS}",
                "task_id": targets[number % len(targets)].task_id,
                "attempt": number // (len(targets) * SUBMISSIONS) + 1,
                "resolved": chance.random() < 0.7,
                "patch": generate_patch(targets[number % len(targets)], number, chance),
            }
            for number in range(start, min(start + 50_000, count))
        ]
        pq.write_table(pa.Table.from_pylist(rows), folder / f"{start}.parquet")
    config = load_config(options.config).for_manifest() | {"submissions": [{"table": "*.parquet"}]}
    (folder / "scale.toml").write_text(tomli_w.dumps(config))
    return folder / "scale.toml"


def run(options: Namespace, config: Path, count: int, workers: int, checkout: Path | None = None) -> Timing:
    out = tempfile.mkdtemp(dir=config.parent)
    command = partial(time_command, checkout=checkout)
    timing = command("run", config, "--out", out, "--workers", workers, *repository_flags(options))
    manifest = read_manifest(Folder(out))
    print(
        f"{count:>9,} attempts, {workers} workers: {timing.seconds:6.1f} s, {count / timing.seconds:5.0f} a second, "
        f"driver {timing.driver_mb:.0f} MB, worker {timing.worker_mb:.0f} MB, "
        f"rank {command('rank', out).seconds:.1f} s, {manifest.statuses}, digest {manifest.digest[:12]}",
        flush=True,
    )
    return timing


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20_000, 200_000, 1_000_000])
    parser.add_argument("--one-worker", type=int, default=200_000, help="the size that also runs on one worker")
    parser.add_argument(
        "--against", type=Path, metavar="DIR", help="a checkout of another commit, to run each size too"
    )
    options = parser.parse_args()
    targets = find_targets(options)
    print(f"{len(targets)} files of {sum(len(target.lines) for target in targets) // len(targets):,} lines on average")
    rates = []
    with tempfile.TemporaryDirectory() as scratch:
        for count in options.sizes:
            config = write_benchmark(options, targets, count, Path(scratch, str(count)))
            seconds = run(options, config, count, workers=2).seconds
            rates.append(count / seconds)
            print(f"  {rates[-1] / rates[0]:.2f} times the rate of {options.sizes[0]:,}")
            if options.against:
                theirs = run(options, config, count, workers=2, checkout=options.against).seconds
                print(f"  that was {options.against}; this commit has {theirs / seconds:.2f} times its rate")
            if count == options.one_worker:
                print(f"  two workers give {run(options, config, count, workers=1).seconds / seconds:.2f} times one")


if __name__ == "__main__":
    main()
