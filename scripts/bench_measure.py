"""Times measuring a benchmark's attempts from a cold cache, against only parsing both sides of their files.

    python scripts/bench_measure.py CONFIG [--repo-url TEMPLATE] [--cache DIR] [--rounds N]

Times are CPU time in this process. Exits with 1 if the fast and the whole-file way disagree on any attempt.
"""

import argparse
import ast
import sys
import time
import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from parsimony import Measurement, Scope
from parsimony.core.cache_folder import default_cache
from parsimony.core.errors import ParsimonyError
from parsimony.measuring import ReadBase, clear_caches, prepare
from pipeline.io.config_files import load_config
from pipeline.model.benchmark import Task
from pipeline.operations.base_sources import base_source
from pipeline.sources import load_benchmark


class Job(NamedTuple):
    name: str
    patch: bytes | None
    read_base: ReadBase
    task: Task
    scope: Scope

    def measure(self, *, whole_file: bool = False, flags: bool = True) -> Measurement:
        prepared = prepare(self.patch, "python", self.scope, reference=self.task.reference_patch)
        _ = prepared.base_paths  # a worker asks for these first
        return prepared.measure(
            self.read_base,
            tests=self.task.test_patch,
            problem_statement=self.task.problem_statement,
            whole_file=whole_file,
            flags=flags,
        )


def load_jobs(location: str, repo_url: str | None, cache: Path | None) -> list[list[Job]]:
    """The attempts of each Python task, with their base files in memory."""
    config = load_config(location)
    benchmark, source = load_benchmark(config, cache=cache or default_cache()), base_source(config, repo_url, cache)
    attempts = defaultdict(list)
    for attempt in benchmark.attempts():
        attempts[attempt.task_id].append(attempt)
    tasks = [task for task in benchmark.tasks if task.language == "python"]
    wanted: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for task in tasks:
        for attempt in attempts[task.task_id]:
            paths = prepare(attempt.patch, "python", benchmark.scope, reference=task.reference_patch).base_paths
            wanted[task.repo][task.base_commit or ""].update(paths)
    bases = {repo: source.read(repo, commits) for repo, commits in wanted.items()}
    return [
        [
            Job(
                f"{attempt.submission} {task.task_id}",
                attempt.patch,
                bases[task.repo][task.base_commit or ""],
                task,
                benchmark.scope,
            )
            for attempt in attempts[task.task_id]
        ]
        for task in tasks
    ]


def time_measuring(jobs: list[Job], *, flags: bool) -> float:
    clear_caches()
    start = time.process_time()
    for job in jobs:
        job.measure(flags=flags)
    return time.process_time() - start


def time_yardstick(measured: list[Job]) -> float:
    changes = [change for job in measured for change in prepare(job.patch, "python", job.scope).changes(job.read_base)]
    clear_caches()
    with warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        for change in changes:
            ast.parse(change.before)
            ast.parse(change.after)
        return time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config")
    parser.add_argument("--repo-url")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--rounds", type=int, default=2, help="how often to time measuring; the mean counts")
    options = parser.parse_args()
    seconds: dict[str, float] = defaultdict(float)
    attempts = measured = disagreeing = 0
    # Taking turns task by task keeps the ratios fair on a machine whose speed drifts.
    for jobs in load_jobs(options.config, options.repo_url, options.cache):
        start = time.process_time()
        expected = [job.measure(whole_file=True) for job in jobs]
        seconds["whole files, with flags"] += time.process_time() - start
        for job, result in zip(jobs, expected, strict=True):
            if job.measure() != result:
                disagreeing += 1
                print(f"The two ways disagree on {job.name}", file=sys.stderr)
        known = [job for job, result in zip(jobs, expected, strict=True) if result.status == "measured"]
        attempts, measured = attempts + len(jobs), measured + len(known)
        seconds["yardstick"] += time_yardstick(known)
        for turn in range(options.rounds):
            for flags in (turn % 2 == 0, turn % 2 == 1):
                name = "cold, with flags" if flags else "cold, without flags"
                seconds[name] += time_measuring(jobs, flags=flags) / options.rounds
    if not measured:
        raise ParsimonyError("No Python attempt could be measured. Check the config and --repo-url.")
    print(f"{attempts:,} attempts, {measured:,} measured, {disagreeing} differing between the two ways")
    for name, taken in sorted(seconds.items()):
        print(f"{name:24} {taken:7.2f} s  {taken / seconds['yardstick']:6.3f} of the yardstick")
    print(f"flags add {seconds['cold, with flags'] / seconds['cold, without flags'] - 1:.1%}")
    return int(disagreeing > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ParsimonyError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
