"""A small made-up benchmark, with its repositories."""

import json
import re
from pathlib import Path

from pipeline.io.locations import Folder
from pipeline.store.manifest import read_manifest
from tests.support import cli, commit

BASE = "def price(items):\n    return sum(items)\n"


def adding(line, path="shop/cart.py"):
    """A patch that adds one line to the base file's function."""
    return f"--- a/{path}\n+++ b/{path}\n@@ -1,2 +1,3 @@\n def price(items):\n+    {line}\n     return sum(items)\n"


class MadeUpBenchmark:
    """Each repository makes one shard. Change `tasks` or `patches`, then `save`."""

    def __init__(self, folder, repos=3, tasks_each=2, submissions=4):
        self.folder = Path(folder)
        self.config = self.folder / "benchmark.toml"
        self.out = self.folder / "out"
        self.cache = self.folder / "cache"
        self.extra_config = ""
        self.tasks = {}
        for repo in range(repos):
            for number in range(tasks_each):
                files = {"shop/cart.py": f"{BASE}\n\nVERSION = {number}\n"}
                self.tasks[f"task-{repo}-{number}"] = {
                    "repo": f"acme/shop{repo}",
                    "base_commit": commit(self.folder / f"repos/acme/shop{repo}", files),
                    "patch": adding("check(items)"),
                    "test_patch": "",
                }
        self.patches = {
            f"agent{size}": {task: adding(f"log({', '.join('x' * (size + 1))})") for task in self.tasks}
            for size in range(submissions)
        }
        self.resolved = list(self.tasks)
        self.save()

    @property
    def row_count(self):
        return len(self.tasks) * (len(self.patches) + 1)

    def save(self):
        _write_lines(self.folder / "tasks.jsonl", [{"instance_id": name, **task} for name, task in self.tasks.items()])
        for name, patches in self.patches.items():
            rows = [{"instance_id": task, "model_patch": patch} for task, patch in patches.items()]
            _write_lines(self.folder / "submissions" / name / "all_preds.jsonl", rows)
            _write_lines(self.folder / "submissions" / name / "results/results.json", [{"resolved": self.resolved}])
        self.config.write_text(
            'name = "made-up"\noutput = "out"\n[tasks]\nsource = "tasks.jsonl"\n'
            '[repos]\nurl = "repos/{owner}/{name}"\n[[submissions]]\nsource = "submissions/*"\n' + self.extra_config
        )

    def run(self, *options):
        """Run it in this process."""
        return cli("run", self.config, "--cache", self.cache, "--workers", 0, *options)

    def undisturbed_digests(self):
        assert self.run("--out", self.folder / "undisturbed", "--cache", self.folder / "own-cache").exit_code == 0
        return digests(self.folder / "undisturbed")


def manifest_of(out):
    return read_manifest(Folder(out))


def digests(out):
    manifest = manifest_of(out)
    assert manifest.complete
    parts = [*manifest.submissions, *manifest.shards]
    return manifest.digest, manifest.digests, [part.digests for part in parts]


def measured_and_reused(result):
    return tuple(map(int, re.search(r"Measured (\d+) rows and reused (\d+)", result.stderr).groups()))


def query(out, sql):
    result = cli("sql", out, sql, "--format", "json")
    return [tuple(row.values()) for row in json.loads(result.stdout)]


def _write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
