"""Small benchmark inputs on disk, for the tests of configs and sources."""

import json
from pathlib import Path

from pipeline.io.config_files import load_config
from pipeline.sources import load_benchmark

TASK_IDS = ["t1", "t2", "t3", "t4"]
TASKS = '[tasks]\nsource = "tasks.jsonl"\n'


def diff(value, path="calc.py"):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-x = 0\n+x = {value}\n"


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def predictions(*task_ids):
    return json_lines({"instance_id": task_id, "model_patch": diff(task_id)} for task_id in task_ids)


def task(task_id, repo="acme/calc", base_commit="a" * 40, **more):
    return {"instance_id": task_id, "repo": repo, "base_commit": base_commit, "patch": diff(1), **more}


def write(folder, files):
    """Write `files`: path -> bytes, text, or a value to store as JSON."""
    for name, content in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def load(folder, config, files=None, **options):
    """The benchmark and all its attempts. Four tasks are supplied, unless the config or the files have their own."""
    config = config if "[tasks]" in config else TASKS + config
    write(folder, {"tasks.jsonl": json_lines(map(task, TASK_IDS)), "config.toml": config, **(files or {})})
    benchmark = load_benchmark(load_config(str(folder / "config.toml")), cache=folder / "cache", **options)
    return benchmark, list(benchmark.attempts())


def outcomes_of(attempts):
    return {attempt.task_id: attempt.outcome for attempt in attempts}


def patches_of(attempts):
    return {attempt.task_id: attempt.patch and attempt.patch.decode() for attempt in attempts}
