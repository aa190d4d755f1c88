import hashlib
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version

import pyarrow.parquet as pq
import pytest

from pipeline.cli import progress as shown
from pipeline.execution import arrivals, bare_ray, planning, ray_session, reuse
from pipeline.execution.runner import run_benchmark
from pipeline.execution.settings import Settings
from pipeline.io.config_files import load_config
from pipeline.io.locations import StorageError
from pipeline.model.benchmark import Attempt, Benchmark, Task
from pipeline.repos.clones import CloneCache
from pipeline.sources import load_benchmark
from tests.support import cli
from tests.support.benchmarks import MadeUpBenchmark, adding, digests, manifest_of, measured_and_reused, query
from tests.support.processes import wait_until


def test_a_run_ends_with_the_ranking_and_what_was_not_measured(made_up):
    made_up.patches["agent0"] |= {"task-0-0": "I gave up.", "task-0-1": None, "task-1-0": adding("if")}
    made_up.save()
    result = made_up.run("--format", "json")
    assert result.exit_code == 0
    assert [(row["submission"], row["ratio"]) for row in json.loads(result.stdout)][:1] == [("agent0", 0.6)]
    for status in ("invalid_patch", "missing_patch", "syntax_error"):
        assert f"1  {status}" in result.stderr
    assert query(made_up.out, "SELECT count(*) FROM attempts WHERE net_units IS NULL") == [(3,)]
    assert query(made_up.out, "SELECT DISTINCT net_units FROM human") == [(3,)]


def test_a_run_is_readable_with_ordinary_tools(made_up):
    made_up.run()
    assert subprocess.run(["shasum", "-a", "256", "-c", "SHA256SUMS"], cwd=made_up.out).returncode == 0
    assert pq.read_table(made_up.out / "shards", use_threads=False).num_rows == made_up.row_count
    tasks = made_up.folder / "tasks.jsonl"
    assert manifest_of(made_up.out).inputs["../tasks.jsonl"] == hashlib.sha256(tasks.read_bytes()).hexdigest()


def test_a_rerun_with_nothing_to_do_never_imports_ray(made_up):
    made_up.run()
    before = (made_up.out / "manifest.json").read_bytes()
    program = "import sys; sys.modules['ray'] = None; from pipeline.cli import main; main()"
    command = [sys.executable, "-c", program, "run", made_up.config, "--cache", made_up.cache, "--workers", "2"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, measured_and_reused(done)) == (0, (0, made_up.row_count))
    assert (made_up.out / "manifest.json").read_bytes() == before


def test_a_new_submission_is_all_that_is_measured(made_up):
    made_up.run()
    before = {entry.name: entry.digests for entry in manifest_of(made_up.out).submissions}
    made_up.patches["newcomer"] = dict.fromkeys(made_up.tasks, adding("pass"))
    made_up.save()
    assert measured_and_reused(made_up.run()) == (6, 30)
    assert before.items() < {entry.name: entry.digests for entry in manifest_of(made_up.out).submissions}.items()
    assert digests(made_up.out) == made_up.undisturbed_digests()
    assert len(list((made_up.out / "shards").iterdir())) == 3


def change_a_patch(made_up):
    made_up.patches["agent1"]["task-1-0"] = adding("pass")


def change_a_base_commit(made_up):
    made_up.tasks["task-0-0"]["base_commit"] = made_up.tasks["task-0-1"]["base_commit"]


def change_a_test_patch(made_up):
    made_up.tasks["task-0-0"]["test_patch"] = adding("assert 1", "tests/test_cart.py")


def change_the_scope(made_up):
    made_up.extra_config = '[scope]\nexclude = ["shop/**"]\n'


def change_an_outcome(made_up):
    made_up.resolved.pop()


def drop_a_submission(made_up):
    del made_up.patches["agent3"]
    shutil.rmtree(made_up.folder / "submissions/agent3")


@pytest.mark.parametrize(
    ("change", "measured"),
    [
        (change_a_patch, 1),
        (change_a_base_commit, 5),
        (change_a_test_patch, 5),
        (change_the_scope, 30),
        (change_an_outcome, 0),
        (drop_a_submission, 0),
    ],
)
def test_a_rerun_measures_just_what_changed(made_up, change, measured):
    made_up.run()
    change(made_up)
    made_up.save()
    assert measured_and_reused(made_up.run()) == (measured, made_up.row_count - measured)
    assert digests(made_up.out) == made_up.undisturbed_digests()


def test_another_analyzer_reuses_nothing(made_up, monkeypatch):
    made_up.run()
    monkeypatch.setattr(planning, "analyzer_version", lambda cache: "changed")
    assert measured_and_reused(made_up.run()) == (30, 0)


def test_another_python_measures_syntax_errors_again(made_up, monkeypatch):
    made_up.patches["agent0"]["task-0-0"] = adding("if")
    made_up.save()
    made_up.run()
    assert measured_and_reused(made_up.run()) == (0, 30)
    monkeypatch.setattr(reuse, "PYTHON_MINOR", "3.99")
    assert measured_and_reused(made_up.run()) == (1, 29)


def test_a_damaged_shard_is_measured_again(made_up):
    made_up.run()
    before = digests(made_up.out)
    shard = next((made_up.out / "shards").iterdir())
    shard.write_bytes(shard.read_bytes().replace(b"PAR1", b"PAR2"))
    assert measured_and_reused(made_up.run()) == (10, 20)
    assert digests(made_up.out) == before


def test_an_unreachable_repository_costs_only_its_rows_until_it_is_back(made_up):
    expected = made_up.undisturbed_digests()
    repo = made_up.folder / "repos/acme/shop1"
    away = repo.rename(made_up.folder / "away")
    result = made_up.run()
    assert result.exit_code == 1
    assert "8  base_unavailable" in result.stderr
    lost = "SELECT DISTINCT repo, status, net_units FROM attempts WHERE status != 'measured'"
    assert query(made_up.out, lost) == [("acme/shop1", "base_unavailable", None)]
    assert cli("rank", made_up.out).exit_code == 1
    away.rename(repo)
    assert measured_and_reused(made_up.run()) == (10, 20)
    assert digests(made_up.out) == expected


def test_a_failed_download_does_not_cost_the_rows_measured_before(made_up):
    def run(fault):
        benchmark = load_benchmark(load_config(made_up.config), cache=made_up.cache)
        attempts = list(benchmark.attempts())
        if fault:
            attempts[0] = replace(attempts[0], patch=None, unavailable=fault)
        bases = CloneCache(f"{made_up.folder}/repos/{{owner}}/{{name}}", made_up.cache)
        result = run_benchmark(replace(benchmark, attempts=lambda: attempts), Settings(made_up.out, bases, workers=0))
        return result.manifest.complete, result.measured, result.reused

    assert [run(None), run("503"), run("503"), run(None)] == [
        (True, 30, 0),
        (False, 0, 29),
        (False, 0, 29),
        (True, 0, 30),
    ]
    assert not list(made_up.out.glob("spare/*"))


def test_digests_do_not_depend_on_shard_boundaries(made_up, monkeypatch):
    whole = made_up.undisturbed_digests()
    monkeypatch.setattr(planning, "_MOST_ROWS", 2)
    made_up.run()
    assert len(manifest_of(made_up.out).shards) > 6
    assert digests(made_up.out)[:2] == whole[:2]
    assert digests(made_up.out)[2][:4] == whole[2][:4]


def test_a_dry_run_counts_the_work_and_writes_nothing(made_up):
    first = made_up.run("--dry-run")
    assert "fetch 3 repositories, measure 30 rows and reuse 0" in first.stderr
    assert not made_up.out.exists()
    made_up.run()
    change_a_patch(made_up)
    made_up.save()
    rows = json.loads(made_up.run("--dry-run", "--format", "json").stdout)
    assert [(row["measure"], row["reuse"]) for row in rows] == [(0, 10), (1, 9), (0, 10)]


def test_an_attempt_given_twice_names_both_lines_and_the_column(tmp_path):
    made_up = MadeUpBenchmark(tmp_path, repos=1, submissions=0)
    row = json.dumps({"submission": "mine", "task_id": "task-0-0", "patch": "", "resolved": True})
    (tmp_path / "table.jsonl").write_text(f"{row}\n{row}\n")
    made_up.config.write_text(made_up.config.read_text().replace('source = "submissions/*"', 'table = "table.jsonl"'))
    result = made_up.run()
    assert result.exit_code == 2
    assert all(part in result.stderr for part in ("line 1", "line 2", "`attempt`"))


def test_an_unknown_placeholder_is_bad_usage(made_up):
    result = made_up.run("--repo-url", "/mirrors/{repo}")
    assert result.exit_code == 2
    assert "{repo}" in result.stderr


def test_patches_are_measured_while_others_are_still_being_downloaded(tmp_path, monkeypatch):
    made_up = MadeUpBenchmark(tmp_path, repos=1, submissions=0)
    monkeypatch.setattr(arrivals, "FIRST_WAIT_SECONDS", 0.05)
    benchmark = Benchmark("slow", [], lambda: iter(()), inputs={"https://example.com/outcomes.json": "0" * 64})
    for name, task in made_up.tasks.items():
        benchmark.tasks.append(Task(name, task["repo"], task["base_commit"], "python", task["patch"].encode()))
    settings = Settings(str(made_up.out), CloneCache(f"{tmp_path}/repos/{{owner}}/{{name}}", made_up.cache), workers=0)

    def measured_early():
        shards = [pq.read_table(path, use_threads=False) for path in made_up.out.glob("spare/*.parquet")]
        return sum(shard["status"].to_pylist().count("measured") for shard in shards)

    def attempts(wait=True, fail=False):
        yield Attempt("agent", "task-0-0", adding("pass").encode())
        wait_until(lambda: not wait or measured_early() >= 3, timeout=60)
        if fail:
            raise StorageError("the host went down")
        yield Attempt("agent", "task-0-1", adding("log(items)").encode())

    def run(out, **options):
        return run_benchmark(replace(benchmark, attempts=lambda: attempts(**options)), replace(settings, output=out))

    whole = run(made_up.out)
    assert (whole.measured, whole.reused, measured_early()) == (4, 0, 0)
    assert whole.digest == run(tmp_path / "at-once", wait=False).digest
    shutil.rmtree(made_up.out)
    with pytest.raises(StorageError):
        run(made_up.out, fail=True)
    assert run(made_up.out).reused == 3


def test_a_log_gets_plain_lines_also_while_nothing_is_finished(monkeypatch, capsys):
    monkeypatch.setattr(shown, "LOG_SECONDS", 0.01)
    with shown.shown_progress() as progress:
        wait_until(lambda: "] Reading the inputs\n" in capsys.readouterr().err)
        progress.rows(0, 2000)
        wait_until(lambda: "] Measuring: 0 of 2,000 rows\n" in capsys.readouterr().err)


def test_a_ray_that_is_slow_to_start_is_started_again_and_then_one_message(made_up, monkeypatch):
    starts = []

    def time_out(**options):
        starts.append(options)
        raise Exception("The current node timed out during startup.")

    monkeypatch.setattr(ray_session, "_connected", time_out)
    result = made_up.run("--workers", 1)
    assert (result.exit_code, len(starts), "timed out during startup" in result.stderr) == (1, 3, True)


@pytest.mark.skipif(not version("ray").startswith(bare_ray.TRIED_RELEASES), reason="this Ray starts whole")
def test_ray_starts_while_the_attempts_are_read_and_runs_no_service(made_up):
    program = """if True:
        import psutil, sys, threading
        from pipeline import run
        from pipeline.execution import planning, runner

        def read_once_ray_is_up(*arguments):
            assert is_up.wait(120)
            print(*(word for child in psutil.Process().children(True) for word in child.cmdline()[:3]))
            read(*arguments)

        is_up, start, read = threading.Event(), runner._Run.scheduler, planning.Plan.__init__
        runner._Run.scheduler = lambda *arguments: (start(*arguments), is_up.set())[0]
        runner.MANY_TASKS, planning.Plan.__init__ = 1, read_once_ray_is_up
        run(sys.argv[1], cache=sys.argv[2], workers=1)
    """
    started = subprocess.check_output([sys.executable, "-c", program, made_up.config, made_up.cache], text=True)
    assert "raylet" in started and not re.search(r"(monitor|dashboard|agent|main)\.py", started)
    assert digests(made_up.out) == made_up.undisturbed_digests()
