"""After each fault, the same command must end with the digests of an undisturbed run."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import cli
from tests.support.benchmarks import adding, digests, measured_and_reused, query
from tests.support.processes import Command, wait_until
from tests.support.sabotage import SABOTAGED, Gate

FAILED = "SELECT task_id, detail FROM attempts WHERE status = 'worker_failed' ORDER BY ALL"


@pytest.fixture
def gate(made_up):
    made_up.patches["agent0"]["task-2-1"] = adding("PAUSE_HERE")
    made_up.save()
    gate = Gate(made_up.folder)
    yield gate
    gate.open()


def start(made_up, workers, env=None, *options):
    return Command("run", made_up.config, "--cache", made_up.cache, "--workers", workers, *options, env=env)


def test_a_killed_worker_costs_nothing_and_nothing_is_imported_from_the_working_folder(made_up, gate):
    for name in ("pipeline.py", "ray.py", "json.py"):
        (made_up.folder / name).write_text("raise SystemExit('measured code was run')")
    run = Command("run", "benchmark.toml", "--cache", "cache", "--workers", 2, env=gate.env, cwd=made_up.folder)
    os.kill(gate.paused_process(), signal.SIGKILL)
    gate.open()
    assert run.finish().returncode == 0
    assert digests(made_up.out) == made_up.undisturbed_digests()


def test_what_ray_says_of_a_lost_worker_stays_out_of_the_results(made_up, gate):
    run = start(made_up, 2, gate.env, "--format", "json")
    os.kill(gate.paused_process(), signal.SIGKILL)
    gate.open()
    assert {row["submission"] for row in json.loads(run.finish().stdout)} >= made_up.patches.keys()


def test_an_attempt_that_crashes_or_hangs_costs_only_its_row(made_up):
    bad = {"task-0-0": adding("CRASH_HERE"), "task-1-0": adding("HANG_HERE"), "task-1-1": adding("RAISE_HERE")}
    made_up.patches["agent1"] |= bad
    made_up.save()
    done = start(made_up, 2, SABOTAGED, "--attempt-timeout", 3).finish()
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    failed = dict(query(made_up.out, FAILED))
    assert failed.keys() == bad.keys()
    assert "Killed" in failed["task-0-0"]
    assert "more than 3 s" in failed["task-1-0"]
    assert "ZeroDivisionError" in failed["task-1-1"]
    assert measured_and_reused(made_up.run()) == (3, 27)
    assert digests(made_up.out) == made_up.undisturbed_digests()


def test_the_time_limit_holds_in_process_too(made_up, gate):
    assert start(made_up, 0, gate.env, "--attempt-timeout", 2).finish().returncode == 1
    assert query(made_up.out, FAILED) == [("task-2-1", "measuring took more than 2 s (--attempt-timeout)")]


@pytest.mark.parametrize(
    ("workers", "send", "number"),
    [
        (0, os.killpg, signal.SIGINT),
        (2, os.killpg, signal.SIGINT),
        (0, os.kill, signal.SIGTERM),
        (2, os.kill, signal.SIGTERM),
    ],
)
def test_ctrl_c_and_sigterm_end_it_with_one_word_and_leave_no_process(made_up, gate, workers, send, number):
    run = start(made_up, workers, gate.env)
    assert gate.paused_process() in [process.pid for process in run.family()]
    send(run.pid, number)
    done = run.finish()
    said = [line for line in done.stderr.splitlines() if not line.startswith("[")]
    assert (done.returncode, said) in [(130, ["Interrupted."]), (143, ["Terminated."])]
    assert (done.returncode, list(made_up.out.glob("running/*"))) == (128 + number, [])
    wait_until(lambda: not run.family(), timeout=10)
    assert made_up.run().exit_code == 0
    assert digests(made_up.out) == made_up.undisturbed_digests()


@pytest.mark.parametrize("workers", [0, 2])
def test_a_killed_driver_is_never_ranked_and_resumes(made_up, gate, workers):
    run = start(made_up, workers, gate.env)
    gate.paused_process()
    wait_until(lambda: len(list(made_up.out.glob("shards/*.parquet"))) == 2)
    run.kill()
    run.wait()
    wait_until(lambda: not run.family())
    ranking = cli("rank", made_up.out)
    assert (ranking.exit_code, ranking.stdout, "unfinished" in ranking.stderr) == (1, "", True)
    assert measured_and_reused(made_up.run()) == (10, 20)
    assert digests(made_up.out) == made_up.undisturbed_digests()
    assert not list(made_up.out.glob("running/*"))


def test_a_second_run_into_the_same_output_is_refused(made_up, gate):
    first = start(made_up, 0, gate.env)
    gate.paused_process()
    second = made_up.run()
    gate.open()
    assert (second.exit_code, "another run" in second.stderr) == (2, True)
    assert first.finish().returncode == 0
    assert digests(made_up.out) == made_up.undisturbed_digests()


@pytest.mark.parametrize("victim", ["shop1", "SHA256SUMS", "manifest.json", "running"])
def test_a_full_disk_is_one_message_and_keeps_the_earlier_run(made_up, monkeypatch, victim):
    made_up.run()
    earlier = digests(made_up.out)
    made_up.patches["newcomer"] = dict.fromkeys(made_up.tasks, adding("pass"))
    made_up.save()
    write = Path.write_bytes

    def write_until_full(path, data):
        if path.is_relative_to(made_up.out) and victim in str(path.relative_to(made_up.out)):
            write(path, data[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        result = made_up.run()
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)
    assert digests(made_up.out) == earlier
    assert query(made_up.out, "SELECT count(*) FROM attempts") == [(24,)]
    assert made_up.run().exit_code == 0
    assert digests(made_up.out) == made_up.undisturbed_digests()
    assert cli("verify", made_up.out).exit_code == 0


def test_memory_kills_are_told_and_end_the_run_without_costing_a_row(made_up, gate):
    full = {"RAY_memory_usage_threshold": "0.001", "RAY_min_memory_free_bytes": "-1", **gate.env}
    program = "from pipeline.execution import scheduler; scheduler._TRIES = 2; from pipeline.cli import main; main()"
    command = [sys.executable, "-c", program, "run", made_up.config, "--cache", made_up.cache, "--workers", "1"]
    done = subprocess.run(command, env=os.environ | full, capture_output=True, text=True, timeout=300)
    assert (done.returncode, "ran out of memory" in done.stderr, "2 GB" in done.stderr) == (1, True, True), done.stderr
    assert not (made_up.out / "manifest.json").exists()
