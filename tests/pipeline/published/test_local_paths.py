"""What is published names no folder of this machine, and its inputs are still found from anywhere."""

import json
import shutil

import pytest

from pipeline.io.locations import Folder
from pipeline.store.shards import decode_shard
from tests.support import cli
from tests.support.benchmarks import MadeUpBenchmark, manifest_of
from tests.support.histories import assignments, change, history
from tests.support.tampering import Verified, edit_manifest


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "alice"))
    monkeypatch.setenv("PARSIMONY_CACHE", str(tmp_path / "default-cache"))
    benchmark = MadeUpBenchmark(tmp_path / "alice/my data", repos=1, tasks_each=1, submissions=1)
    benchmark.patches["agent0"]["unknown-task"] = ""  # for a note
    benchmark.save()
    return benchmark


def published_text(out):
    folder = Folder(out)
    rows = [decode_shard(folder.read(shard.path)).to_pylist() for shard in manifest_of(out).shards]
    return folder.read("manifest.json").decode() + str(rows)


@pytest.mark.parametrize("out", ["{}/alice/runs/near", "{}/far", "memory://local-paths/remote"])
def test_a_run_is_recomputed_and_bundled_from_any_folder(made_up, tmp_path, monkeypatch, out):
    out = out.format(tmp_path)
    assert made_up.run("--out", out).exit_code == 0
    assert "unknown-task" in manifest_of(out).notes[0]
    assert "alice" not in published_text(out) and tmp_path.name not in published_text(out)
    monkeypatch.chdir("/")
    assert Verified(out, "--recompute", "all").count("identical") == 2
    assert cli("bundle", out, "--out", tmp_path / "bundle").exit_code == 0
    assert "alice" not in (tmp_path / "bundle/config.toml").read_text() + (tmp_path / "bundle/bundle.json").read_text()


def test_inputs_are_found_when_the_run_moves_with_or_without_them(made_up, tmp_path):
    made_up.run()
    assert Verified(shutil.copytree(made_up.out, tmp_path / "a/b"), "--recompute", "all").exit_code == 0
    moved = shutil.copytree(made_up.folder, tmp_path / "moved")
    (moved / "tasks.jsonl").write_text((moved / "tasks.jsonl").read_text() + "\n")
    assert Verified(moved / "out", "--recompute", "all").part("inputs", "input") == [(str(moved / "tasks.jsonl"),)]


def test_another_machine_looks_in_the_working_folder_or_asks_for_the_config(made_up, tmp_path, monkeypatch):
    made_up.run("--out", tmp_path / "far")
    monkeypatch.setenv("PARSIMONY_CACHE", str(tmp_path / "other-cache"))
    assert "give --config" in Verified(tmp_path / "far", "--recompute", "all").said
    monkeypatch.chdir(made_up.folder)
    assert Verified(tmp_path / "far", "--recompute", "all").exit_code == 0


def test_a_manifest_with_absolute_paths_is_still_recomputed(made_up):
    made_up.run()
    absolute = json.loads((made_up.out / "manifest.json").read_text().replace('"../', f'"{made_up.folder}/'))
    edit_manifest(made_up.out / "manifest.json", lambda manifest: manifest.update(absolute))
    assert Verified(made_up.out, "--recompute", "all").part("verdict", "check", "result")[1] == ("recompute", "ok")


def test_the_cause_of_a_failed_row_names_no_folder(made_up, tmp_path):
    assert made_up.run("--repo-url", tmp_path / "alice/absent/{name}").exit_code == 1
    assert "base_unavailable" in published_text(made_up.out) and "alice" not in published_text(made_up.out)


def test_a_history_and_an_import_name_no_folder(tmp_path, monkeypatch):
    repo, overrides, table = tmp_path / "repo", tmp_path / "overrides.csv", tmp_path / "table.csv"
    change(repo, {"shop/cart.py": assignments(1)})
    overrides.write_text("commit,model\nabcdef0,gpt-5\n")
    table.write_text("submission,task_id,resolved,net_units,units_added,units_deleted\na,t,1,1,5,1\n")
    history(repo, tmp_path / "history", "--overrides", overrides)
    cli("import", table.as_uri(), "--out", tmp_path / "import")
    for out in ("history", "import"):
        assert tmp_path.name not in published_text(tmp_path / out)
    monkeypatch.chdir("/")
    assert Verified(tmp_path / "history", "--recompute", "all").exit_code == 0


def test_a_route_never_leaves_the_project_to_come_back_by_its_name(made_up, tmp_path):
    mirrors = (made_up.folder / "repos").rename(tmp_path / "alice/my")
    made_up.config.write_text(made_up.config.read_text().replace('"repos/', f'"{mirrors}/'))
    assert made_up.run().exit_code == 0
    assert "my data" not in published_text(made_up.out)
    renamed = made_up.folder.rename(tmp_path / "alice/renamed")
    assert Verified(renamed / "out", "--recompute", "all").exit_code == 0


def test_a_space_does_not_keep_a_folder_in_a_message(made_up, tmp_path):
    assert made_up.run("--repo-url", tmp_path / "alice/secret client/work/{name}").exit_code == 1
    assert "secret" not in published_text(made_up.out)
