import shutil

import pytest

from pipeline.model.row import GUARD_FIGURES
from pipeline.store.manifest import SubmissionEntry
from tests.support import cli, commit, git, real_data, real_repo_url
from tests.support.benchmarks import adding
from tests.support.histories import assignments, by_commit, change, history
from tests.support.runs import grid, make_run
from tests.support.snapshots import FinishedBenchmark
from tests.support.tampering import Verified, forge, setting


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return FinishedBenchmark(tmp_path_factory.mktemp("finished"), repos=1, tasks_each=2, submissions=2)


@pytest.fixture
def made_up(finished):
    return finished.restored()


def recomputed(made_up, size="all", *options):
    return Verified(made_up.out, "--recompute", size, "--cache", made_up.cache, *options)


@pytest.mark.parametrize("workers", [0, 2])
def test_an_honest_run_is_confirmed(made_up, workers):
    verified = recomputed(made_up, "all", "--workers", workers)
    assert (verified.exit_code, verified.count("identical")) == (0, made_up.row_count)


def test_every_kind_of_forged_row_is_caught(made_up):
    honest = shutil.copytree(made_up.out, made_up.folder / "honest")
    unflagged = {"flags_unchecked": None, "net_units_guarded": None}
    for columns, result in [
        ({"net_units": 1}, "mismatch"),
        ({"files": []}, "mismatch"),
        (unflagged, "mismatch"),
        ({"status": "not_measured"}, "mismatch"),
        ({"status": "syntax_error", "python_version": "3.8"}, "mismatch"),
        ({"outcome": "failed"}, "different input"),
        ({"cost_usd": 0.01}, "different input"),
    ]:
        shutil.copytree(honest, made_up.out, dirs_exist_ok=True)
        forge(made_up.out, setting("agent1", "task-0-1", **columns))
        verified = recomputed(made_up)
        assert verified.exit_code == 1
        assert [named[:3] for named in verified.named] == [(result, "agent1", "task-0-1")]


def test_a_run_cannot_shed_its_flags(made_up):
    unflagged = dict.fromkeys(("flags", "flags_unchecked", *GUARD_FIGURES))
    forge(made_up.out, lambda rows: [row | unflagged for row in rows])
    assert recomputed(made_up).count("mismatch") == made_up.row_count


@pytest.mark.parametrize("version", ["3.9.0", "3.11.0"])
def test_a_stated_python_version_excuses_nothing(made_up, version):
    change = setting("agent1", "task-0-1", status="syntax_error", net_units=None, python_version=version)
    forge(made_up.out, change, versions={"python": version})
    verified = recomputed(made_up)
    assert (verified.exit_code, verified.count("mismatch")) == (1, 1)


def test_even_a_sample_of_one_finds_dropped_and_invented_rows(made_up):
    forge(made_up.out, setting("agent1", "task-0-1", attempt=2))
    verified = recomputed(made_up, 1)
    assert verified.exit_code == 1
    assert {"in the inputs, but not in the run", "in the run, but not in its inputs"} == {
        detail for (detail,) in verified.part("attempts", "detail")
    }


@pytest.mark.parametrize(
    "claim",
    [
        {"scope": {"exclude": ["*"]}},
        {"submissions": [SubmissionEntry(name="agent0", ranked=False)]},
        {"submissions": [SubmissionEntry(name="agent0", harness="the usual one")]},
    ],
)
def test_a_manifest_that_its_config_contradicts_is_caught(made_up, claim):
    forge(made_up.out, **claim)
    verified = recomputed(made_up, 1)
    assert (verified.exit_code, verified.part("inputs", "result")) == (1, [("different input",)])


def test_an_empty_list_of_resolved_tasks_cannot_be_disowned(made_up):
    made_up.resolved = []
    made_up.save()
    made_up.run()
    forge(made_up.out, submissions=[])
    assert recomputed(made_up, 1).part("inputs", "input") == [("agent0",), ("agent1",)]


def test_another_analyzers_figures_are_checked_and_its_flags_are_not(made_up):
    forge(made_up.out, setting("agent1", "task-0-1", flags=["hidden_code"]), versions={"analyzer": "older"})
    verified = recomputed(made_up)
    assert (verified.exit_code, "flags, and so --guarded" in verified.said) == (0, True)
    forge(made_up.out, setting("agent1", "task-0-1", net_units=0))
    assert recomputed(made_up).count("mismatch") == 1


def test_the_seed_decides_the_sample(made_up):
    forge(made_up.out, lambda rows: [row | {"net_units": -1} for row in rows])
    samples = [recomputed(made_up, 2, "--seed", seed).named for seed in (0, 0, 1, 2, 3)]
    assert [len(sample) for sample in samples] == [2] * 5
    assert samples[0] == samples[1]
    assert any(sample != samples[0] for sample in samples)


def test_a_changed_patch_is_different_input(made_up):
    made_up.patches["agent0"]["task-0-0"] = adding("pass")
    made_up.save()
    verified = recomputed(made_up)
    assert (verified.exit_code, verified.named) == (1, [("different input", "agent0", "task-0-0", ["patch_sha256"])])
    assert verified.part("inputs", "input") == [(str(made_up.folder / "submissions/agent0/all_preds.jsonl"),)]


def test_inputs_that_moved_are_found_through_their_config(made_up, tmp_path):
    moved = made_up.folder.rename(tmp_path / "moved")
    run = (moved / "out").rename(tmp_path / "out")
    lost = Verified(run, "--recompute", "all")
    assert lost.exit_code == 2
    assert "give --config" in lost.said
    arguments = (run, "--recompute", "all", "--config", moved / "benchmark.toml")
    assert Verified(*arguments).exit_code == 0
    (moved / "tasks.jsonl").write_text((moved / "tasks.jsonl").read_text() + "\n")
    assert Verified(*arguments).part("inputs", "input") == [(str(moved / "tasks.jsonl"),)]


def test_rows_that_cannot_be_measured_again_are_not_confirmed(made_up, tmp_path):
    verified = recomputed(made_up, "all", "--cache", tmp_path / "empty", "--repo-url", tmp_path / "absent")
    assert (verified.exit_code, verified.count("mismatch")) == (1, 0)
    assert "could not be measured again" in verified.said


def test_a_cache_that_files_another_commit_under_the_base_is_not_believed(made_up):
    repo, clone = made_up.folder / "repos/acme/shop0", next(made_up.cache.glob("clones/*.git"))
    commit(repo, {"shop/cart.py": "OTHER = 1\n"})
    git(clone, "fetch", "-q", repo, f"+main:refs/keep/{made_up.tasks['task-0-0']['base_commit']}")
    assert recomputed(made_up).count("identical") == made_up.row_count


def test_an_import_cannot_be_recomputed(tmp_path):
    verified = Verified(make_run(tmp_path, grid({"a": [1]}), kind="import"), "--recompute", "all")
    assert verified.exit_code == 2
    assert "no patches" in verified.said


def test_a_history_is_recomputed_from_its_repository(tmp_path):
    repo, out = tmp_path / "repo", tmp_path / "out"
    for count in (1, 3):
        change(repo, {"shop/cart.py": assignments(count)})
    history(repo, out)
    change(repo, {"shop/cart.py": assignments(9)})
    assert Verified(out, "--recompute", "all").count("identical") == 2
    forge(out, lambda rows: [row | {"net_units": 0} for row in rows])
    verified = Verified(out, "--recompute", "all", "--repo-url", repo.rename(tmp_path / "moved"))
    assert (verified.exit_code, verified.count("mismatch")) == (1, 2)


def test_a_historys_subjects_are_checked_and_a_rerun_gives_them_to_a_run_that_has_none(tmp_path):
    repo, out = tmp_path / "repo", tmp_path / "out"
    first = commit(repo, {"shop/cart.py": assignments(1)}, "Add a cart </script>\nand say why")
    history(repo, out)
    forge(out, lambda rows: [row | {"subject": "Another"} for row in rows])
    assert Verified(out, "--recompute", "all").named == [("different input", "unattributed", first, ["subject"])]
    forge(out, lambda rows: [row | {"subject": None} for row in rows])
    assert Verified(out, "--recompute", "all").exit_code == 0
    history(repo, out)
    assert by_commit(out, "subject") == {first: ("Add a cart </script>",)}


def test_real_attempts_agree_with_upstream_and_with_a_new_measurement(tmp_path):
    data, places = real_data(), ("--repo-url", real_repo_url())
    submission = next(data.glob("verified/submissions/*mini-v1.15.0*"))
    (tmp_path / "config.toml").write_text(
        f"[tasks]\nsource = '{data}/verified/tasks.parquet'\nrepos = ['psf/requests']\n"
        f"[[submissions]]\nsource = '{submission}'\n"
    )
    assert cli("run", tmp_path / "config.toml", "--out", tmp_path / "run", "--workers", 0, *places).exit_code == 0
    records = data / "published/gemini-3-pro-records.jsonl"
    verified = Verified(tmp_path / "run", "--against", records, "--recompute", "all", *places)
    assert verified.exit_code == 0
    assert "8 of 8 patch hashes match" in verified.said
