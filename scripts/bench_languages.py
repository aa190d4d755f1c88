"""Times measuring in each language but Python, against parsing and walking both sides whole for every attempt.

    python scripts/bench_languages.py CONFIG... [--repo-url TEMPLATE] [--cache DIR] [--attempts N]

The attempts are made from each task's reference patch, so that no two give the same file: see `attempt_at`.
"""

import argparse
import difflib
import gc
import itertools
import random
import time
from collections import defaultdict
from pathlib import Path

import psutil

from parsimony.core.cache_folder import default_cache
from parsimony.core.changes import split_lines
from parsimony.languages import LANGUAGES, comparing, get_language
from parsimony.languages.typescript.process import PARSER
from parsimony.measuring import clear_caches, measure, prepare
from pipeline.cli.output import note, print_rows
from pipeline.execution.measuring import Parsers
from pipeline.io.config_files import load_config
from pipeline.operations.base_sources import base_source
from pipeline.sources import load_benchmark

KEPT_SHARE = 0.8
ROUNDS = 2


def reference_changes(task, bases):
    """The files that a task's reference patch changes; none if it cannot be measured."""
    if not task.reference_patch or task.language not in set(LANGUAGES) - {"python"}:
        return []
    patch = prepare(task.reference_patch, task.language)
    read_base = bases.read(task.repo, {task.base_commit: patch.base_paths})[task.base_commit]
    if patch.measure(read_base).status != "measured":
        return []
    return patch.changes(read_base)


def attempt_at(change, name, number, rng):
    """The file with a random part of the reference's edits, or all if need be, and a comment at a random line."""
    comment = b"%b attempt %d\n" % (b"#" if name == "ruby" else b"//", number)
    for share in [KEPT_SHARE] * 3 + [1] * 50:
        lines = list(change.before_lines)
        for edit in reversed([edit for edit in change.edits if rng.random() < share] or change.edits):
            lines[edit.old_start : edit.old_end] = change.after_lines[edit.new_start : edit.new_end]
        if lines:
            lines.insert(rng.randrange(len(lines)), comment)
        patch = prepare(diff(change.path, change.before, b"".join(lines)), name)
        if patch.measure({change.path: change.before or None}.get, flags=False).status == "measured":
            return b"".join(lines)
    return change.after


def diff(path, before, after):
    names = (f"a/{path}" if before else "/dev/null").encode(), (f"b/{path}" if after else "/dev/null").encode()
    lines = difflib.diff_bytes(difflib.unified_diff, split_lines(before), split_lines(after), *names)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def attempts_at(task, changes, count):
    """For each attempt: its patch, its base files, and both sides of each file as its parser can read them."""
    rng, name = random.Random(task.task_id), task.language
    base = {change.path: change.before for change in changes if change.before}
    for number in range(count):
        patch = b"".join(diff(each.path, each.before, attempt_at(each, name, number, rng)) for each in changes)
        yield patch, base, [readable(each, get_language(name)) for each in prepare(patch, name).changes(base.get)]


def readable(change, language):
    change = comparing._respelled(change, language)
    refused = comparing._refused_lines(language, change.before, change.path) if change.before else []
    change = comparing._with_stand_ins(change, refused, language)
    return change.path, change.before, change.after


def cpu_seconds():
    node = psutil.Process(PARSER.pid).cpu_times() if PARSER.pid else None
    return time.process_time() + (node.user + node.system if node else 0)


def parse_only(name, attempts):
    for _, _, files in attempts:
        for path, *sides in files:
            for source in filter(None, sides):
                get_language(name).parse(source, path)


def whole_files(name, attempts):
    return [prepare(patch, name).measure(base.get, whole_file=True) for patch, base, _ in attempts]


def ours(name, attempts):
    clear_caches()
    return [measure(patch, base.get, name) for patch, base, _ in attempts]


def compare(name, tasks):
    note(f"Timing {name}.")
    for attempts in tasks:  # this also warms Node's compiler
        results = ours(name, attempts)
        assert results == whole_files(name, attempts)
        assert {result.status for result in results} == {"measured"}
    seconds = dict.fromkeys([ours, parse_only], 0.0)
    gc.disable()  # as measuring does, so that all gain alike
    for attempts, way in itertools.product(tasks * ROUNDS, seconds):  # in turns, so that all see the same machine
        start = cpu_seconds()
        way(name, attempts)
        seconds[way] += cpu_seconds() - start
    gc.enable()
    count = sum(map(len, tasks))
    rates = {f"{way.__name__}_per_s": round(ROUNDS * count / spent) for way, spent in seconds.items()}
    ratio = round(seconds[parse_only] / seconds[ours], 1)
    return {"language": name, "tasks": len(tasks), "attempts": count, **rates, "ratio": ratio}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("configs", nargs="+", metavar="CONFIG")
    parser.add_argument("--repo-url", metavar="TEMPLATE")
    parser.add_argument("--cache", type=Path, metavar="DIR")
    parser.add_argument("--attempts", type=int, default=8, metavar="N", help="for each task (default: 8)")
    options = parser.parse_args()
    workloads = defaultdict(list)
    for config in map(load_config, options.configs):
        tasks = load_benchmark(config, cache=options.cache or default_cache()).tasks
        Parsers(options.cache, config.parsers.typescript).require(task.language for task in tasks)
        bases = base_source(config, options.repo_url, options.cache)
        for task in tasks:
            if changes := reference_changes(task, bases):
                workloads[task.language].append(list(attempts_at(task, changes, options.attempts)))
            else:
                note(f"Left out {task.task_id}: it has no measured reference patch in these languages.")
    print_rows([compare(name, tasks) for name, tasks in sorted(workloads.items())], "markdown")


if __name__ == "__main__":
    main()
