"""Changes stored runs as someone would who wants the change to go unseen, and reads what `verify` says of them."""

import json

from pipeline.io.locations import Folder
from pipeline.store.manifest import Description, read_manifest
from pipeline.store.shards import decode_shard, rows_to_table
from pipeline.store.writer import write_run
from tests.support import cli


def forge(run, change=lambda rows: rows, **description):
    """Pass each shard's rows through `change`, and write a manifest and checksums to match."""
    folder = Folder(run)
    manifest = read_manifest(folder)
    shards = [rows_to_table(change(decode_shard(folder.read(shard.path)).to_pylist())) for shard in manifest.shards]
    stated = {name: getattr(manifest, name) for name in Description.model_fields}
    write_run(folder, Description(**stated | description), shards)


def setting(submission, task_id, **columns):
    """A change for `forge`, of one attempt."""
    return lambda rows: [r | columns if (r["submission"], r["task_id"]) == (submission, task_id) else r for r in rows]


def edit_manifest(path, change):
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


class Verified:
    def __init__(self, *arguments):
        result = cli("verify", *arguments, "--format", "json")
        self.exit_code, self.said = result.exit_code, result.stderr
        self.rows = json.loads(result.stdout or "[]")

    def part(self, name, *columns):
        return [tuple(row[column] for column in columns) for row in self.rows if row["part"] == name]

    @property
    def named(self):
        return self.part("attempts", "result", "submission", "task_id", "columns")

    def count(self, result):
        return sum(count for found, count in self.part("counts", "result", "count") if found == result)
