import hashlib
import json
import re
import tomllib

import pyarrow.parquet as pq
import pytest

from tests.support import cli, real_data, real_repo_url
from tests.support.benchmarks import MadeUpBenchmark, adding, manifest_of, query
from tests.support.records import record, write_records
from tests.support.tampering import Verified
from tests.support.web import serving

PATCH, TASK = adding("check(items)"), "task-0-0"


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    return MadeUpBenchmark(tmp_path_factory.mktemp("made-up"), repos=1, tasks_each=1, submissions=1)


class Board:
    """A board's folder, and a server for its patches."""

    def __init__(self, folder, web, made_up):
        self.folder, self.web, self.made_up, self.out = folder, web, made_up, folder / "out"
        (folder / "patch.diff").write_text(PATCH)

    def add(self, agent, location, patch=PATCH, folder="board", **changed):
        task = self.made_up.tasks[TASK]
        provenance = {"repo": task["repo"], "base_commit": task["base_commit"], "harness": "mini"}
        provenance |= {"patch_location": location.format(self.web.url)}
        provenance |= {"patch_sha256": None if patch is None else hashlib.sha256(patch.encode()).hexdigest()}
        stated = {"metrics": {"files_changed": 1}, "provenance": provenance, **changed}
        write_records(self.folder / folder / f"{agent}.jsonl", record(agent=agent, task_id=f"{TASK}#1", **stated))

    def run(self, hosts=("127.0.0.1",), more=""):
        repos = f"[repos]\nurl = '{self.made_up.folder}/repos/{{owner}}/{{name}}'\n"
        entry = f"[[submissions]]\nrecords = 'board'\nhosts = {json.dumps(hosts)}\n"
        (self.folder / "replay.toml").write_text(repos + entry + more)
        return cli("run", self.folder / "replay.toml", "--out", self.out, "--workers", 0, "--format", "json")

    def statuses(self):
        return dict(query(self.out, "SELECT submission, status FROM attempts"))


@pytest.fixture
def board(tmp_path, made_up):
    with serving(tmp_path) as web:
        yield Board(tmp_path, web, made_up)


def test_every_form_of_address_is_replayed_without_tasks(board, tmp_path):
    predictions = [{"instance_id": TASK, "model_patch": patch} for patch in ("earlier", PATCH, "later")]
    write_records(tmp_path / "all_preds.jsonl", *predictions)
    (tmp_path / "preds.json").write_text(json.dumps({"a/b": [{"model_patch": PATCH}]}))
    board.add("file", "{}/patch.diff")
    board.add("bucket", "s3://public/patch.diff")
    board.add("lines", f"{{}}/all_preds.jsonl#instance_id={TASK}")
    board.add("pointer", "{}/preds.json#/a~1b/0/model_patch", folder="board/withheld")
    board.add("none", "https://unlisted.invalid#instance_id=x", None, metrics=None, analysis_status="not_resolved")
    board.add("empty", "{}/absent.diff", "", metrics=None, analysis_status="empty_patch")
    board.add("packed", "https://unlisted.invalid/logs.tar.gz#logs/patch.diff")
    board.add("local", str(tmp_path / "patch.diff"))
    board.add("local_url", (tmp_path / "patch.diff").as_uri())
    write_records(tmp_path / "board/population.jsonl", {"task_id": TASK, "provenance": {}})
    result = board.run(more=f"[downloads.bucket_urls]\npublic = '{board.web.url}'\n")
    assert (result.exit_code, "1 attempts were not replayed: the patch is inside" in result.stderr) == (0, True)
    assert board.statuses() == {
        **dict.fromkeys(["file", "bucket", "lines", "pointer", "empty"], "measured"),
        **dict.fromkeys(["packed", "local", "local_url"], "not_measured"),
        "none": "missing_patch",
    }
    assert sorted(board.web.paths()) == ["all_preds.jsonl", "patch.diff", "preds.json"]
    assert [(each.name, each.harness) for each in manifest_of(board.out).submissions if not each.ranked] == [
        ("pointer", "mini")
    ]
    verified = Verified(board.out, "--against", tmp_path / "board", "--recompute", "all")
    assert (verified.exit_code, "5 of 5 patch hashes match" in verified.said) == (0, True)


def test_a_changed_patch_is_a_different_input_and_is_never_measured(board, tmp_path):
    board.add("same", "{}/patch.diff")
    board.add("changed", "{}/patch.diff", adding("pass"))
    board.add("gone", "{}/absent.diff")
    result = board.run()
    assert (result.exit_code, "different input: 1 patches" in result.stderr) == (1, True)
    assert board.statuses() == {"same": "measured", "changed": "patch_unavailable", "gone": "patch_unavailable"}
    named = Verified(board.out, "--against", tmp_path / "board").named
    assert named[0] == ("different input", "changed", TASK, ["patch_sha256"])


def test_an_unlisted_host_stops_the_run_before_any_request(board):
    board.add("listed", "{}/patch.diff")
    board.add("unlisted", f"http://localhost:{board.web.server_port}/patch.diff")
    result = board.run(more=f"[tasks]\nsource = '{board.web.url}/tasks.jsonl'\n")
    assert (result.exit_code, board.web.requests, board.out.exists()) == (2, [], False)
    assert re.search(r'\nhosts = \["127.0.0.1", "localhost:\d+"\]', result.stderr)


def test_no_credentials_go_to_a_records_address(board, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password made-up\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    board.add("agent", "{}/patch.diff")
    assert board.run().exit_code == 0
    assert [headers["Authorization"] for _, _, headers in board.web.requests] == [None]


def test_records_that_name_no_base_need_tasks(board, made_up):
    board.add("agent", "", provenance={"patch_location": "", "patch_sha256": None})
    assert "add [tasks]" in board.run().stderr
    assert board.run(more=f"[tasks]\nsource = '{made_up.folder}/tasks.jsonl'\n").exit_code == 0


def test_init_writes_a_replay_beside_which_ones_own_run_stands(board, made_up, tmp_path):
    board.add("agent", "{}/patch.diff")
    config, repos = tmp_path / "new.toml", f"{made_up.folder}/repos/{{owner}}/{{name}}"
    for arguments, has_tasks, names in (
        ([tmp_path / "board"], False, ["agent"]),
        ([made_up.folder / "tasks.jsonl", tmp_path / "board/*.jsonl"], True, ["agent"]),
        ([tmp_path / "board", made_up.folder / "submissions/agent0"], False, ["agent", "agent0"]),
    ):
        result = cli("init", *arguments, "--out", config, "--repo-url", repos, "--force")
        written = tomllib.loads(config.read_text())
        [host] = written["submissions"][0]["hosts"]
        assert (result.exit_code, "tasks" in written, host.startswith("127.0.0.1:")) == (0, has_tasks, True)
        assert f"will ask {host} for patches" in result.stderr
        assert cli("run", config, "--out", board.out, "--workers", 0).exit_code == 0
        assert board.statuses() == dict.fromkeys(names, "measured")


@pytest.mark.parametrize(("field", "value"), [("base_commit", "main"), ("repo", "shop")])
def test_a_record_names_its_task_as_a_tasks_file_must(tmp_path, field, value):
    provenance = {"patch_sha256": "a" * 64, "repo": "acme/shop", "base_commit": "b" * 40, field: value}
    board = write_records(tmp_path / "a.jsonl", record(provenance=provenance))
    assert f"`{field}` {value!r} is not a" in cli("init", board, "--out", tmp_path / "b.toml").stderr


def test_real_records_are_replayed(tmp_path):
    data, repo_url = real_data(), real_repo_url()
    submission = next(data.glob("verified/submissions/*mini-v1.15.0*"))
    columns = ["instance_id", "repo", "base_commit"]
    tasks = {
        each["instance_id"]: each
        for each in pq.read_table(data / "verified/tasks.parquet", columns=columns).to_pylist()
    }
    lines = (data / "published/gemini-3-pro-records.jsonl").read_text().splitlines()
    records = [each for each in map(json.loads, lines) if each["task_id"].startswith("psf__")]
    with serving(submission) as web:
        for each in records:
            each["provenance"] |= tasks[each["task_id"]] | {
                "patch_location": f"{web.url}/preds.json#/{each['task_id']}/model_patch"
            }
        write_records(tmp_path / "board/gemini.jsonl", *records)
        cli("init", tmp_path / "board", "--out", tmp_path / "replay.toml", "--repo-url", repo_url)
        assert cli("run", tmp_path / "replay.toml", "--out", tmp_path / "run", "--workers", 0).exit_code == 0
    verified = Verified(tmp_path / "run", "--against", tmp_path / "board")
    assert (verified.exit_code, verified.count("identical")) == (0, 8)
