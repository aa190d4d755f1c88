"""The commands on the page work, and give away nothing of the machine that made the run."""

import json
import shlex
import tomllib

import pytest

from pipeline.report.redaction import Redactor
from pipeline.store.manifest import Description
from tests.support import cli, commit
from tests.support.pages import embedded
from tests.support.runs import make_run, row

PRIVATE = "/home/private-user/private project"


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        (f"{PRIVATE}/tasks.parquet", "tasks.parquet"),
        (f"{PRIVATE}/submissions/*", "submissions/*"),
        ("/home/private-user/*.json", "*.json"),
        ("/srv/mirrors/{owner}/{name}.git", "mirrors/{owner}/{name}.git"),
        ("file:///srv/private/preds.json", "preds.json"),
        ("simplecache::file:///srv/private/preds.json", "preds.json"),
        (r"C:\Users\private\preds.json", "preds.json"),
        ("https://user:secret@example.com/a/b.json?token=secret", "https://example.com/a/b.json"),
        ("psf/requests", "psf/requests"),
    ],
)
def test_locations(location, shown):
    assert Redactor(Description(name="run")).location(location) == shown


def test_no_local_folder_is_on_the_page(tmp_path, report):
    config = {
        "output": f"{PRIVATE}/private-output",
        "tasks": {"source": f"{PRIVATE}/tasks.parquet"},
        "scope": {"exclude": ["/src/vendor/"]},
        "submissions": [{"predictions": f"{PRIVATE}/a/preds.json"}, {"source": "s3://public/submissions/*"}],
    }
    detail = "src/app.py: git fetch failed in '/var/private-cache/clones/x.git'"
    rows = [row("a", "t", None, detail=detail, repo="/srv/private/repo")]
    notes = [f"{PRIVATE}/a/preds.json: skipped 1"]
    run = make_run(tmp_path / "private-run", rows, config=config, notes=notes, inputs={f"{PRIVATE}/a/preds.json": "0"})
    summary, details = embedded(report(run))
    assert "private" not in json.dumps([summary, details])
    assert summary["notes"] == ["preds.json: skipped 1"]
    assert details["python"]["tasks"][0]["attempts"][0]["detail"] == "src/app.py: git fetch failed in 'x.git'"
    assert tomllib.loads(summary["repeat"]["config"]) == {
        "tasks": {"source": "tasks.parquet"},
        "scope": {"exclude": ["/src/vendor/"]},
        "submissions": [{"predictions": "preds.json"}, {"source": "s3://public/submissions/*"}],
    }


def follow(page, folder, monkeypatch):
    """Run the page's commands in `folder`, and return the digests of that page and of the one they write."""
    summary, _ = embedded(page)
    monkeypatch.chdir(folder)
    (folder / "config.toml").write_text(summary["repeat"]["config"])
    for command in summary["repeat"]["commands"]:
        assert str(folder) not in command
        _, name, *arguments = shlex.split(command)
        result = cli(name, *arguments, *["--workers", 0] * (name in ("run", "history")))
        assert result.exit_code == 0, result.output
    return summary["digest"], embedded(folder / "index.html")[0]["digest"]


def test_the_commands_repeat_a_benchmark(tmp_path, report, monkeypatch):
    base = commit(tmp_path / "repo", {"pkg/a.py": "x = 1\n"})
    patch = "--- a/pkg/a.py\n+++ b/pkg/a.py\n@@ -1 +1,2 @@\n x = 1\n+y = 2\n"
    task = {"instance_id": "t", "repo": "example/project", "base_commit": base, "patch": patch}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    (tmp_path / "attempts.jsonl").write_text(
        json.dumps({"submission": "a", "task_id": "t", "patch": patch, "resolved": True})
    )
    config = '[tasks]\nsource = "tasks.jsonl"\n[repos]\nurl = "repo"\n[[submissions]]\ntable = "attempts.jsonl"\n'
    (tmp_path / "mine.toml").write_text(config)
    assert cli("run", tmp_path / "mine.toml", "--out", tmp_path / "run", "--workers", 0).exit_code == 0
    first, second = follow(report(tmp_path / "run"), tmp_path, monkeypatch)
    assert first == second


def test_the_commands_repeat_an_import(tmp_path, report, monkeypatch):
    table = tmp_path / "my table.csv"
    table.write_text("submission,task_id,resolved,net_units,language\na,t,true,4,\na,u,true,5,rust\n")
    assert cli("import", table, "--language", "go", "--out", tmp_path / "run").exit_code == 0
    first, second = follow(report(tmp_path / "run"), tmp_path, monkeypatch)
    assert first == second


def test_the_commands_repeat_a_history_after_it_has_moved_on(tmp_path, report, monkeypatch):
    commit(tmp_path / "repo", {"a.py": "x = 1\n", "vendored/b.py": "y = 2\n"})
    options = ["--since", "2020-01-01", "--until", "2100-01-01", "--exclude", "vendored/", "--language", "python"]
    assert cli("history", tmp_path / "repo", *options, "--out", tmp_path / "run", "--workers", 0).exit_code == 0
    commit(tmp_path / "repo", {"a.py": "x = 3\n"})
    first, second = follow(report(tmp_path / "run"), tmp_path, monkeypatch)
    assert first == second
