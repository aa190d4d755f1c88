"""What a program can do through `import pipeline`."""

import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import pipeline
from tests.support.benchmarks import adding, measured_and_reused
from tests.support.sabotage import SABOTAGED


def test_a_program_runs_ranks_and_verifies_in_silence(made_up, capfd):
    result = pipeline.run(made_up.config, made_up.folder / "mine", cache=made_up.cache, workers=0)
    assert pipeline.verify(made_up.folder / "mine").ok
    assert pipeline.rank(made_up.folder / "mine")["submission"].to_pylist() == list(made_up.patches)
    assert capfd.readouterr() == ("", "")
    assert (result.complete, result.digest, result.notes) == (True, made_up.undisturbed_digests()[0], [])


def test_texts_serve_as_paths(made_up, monkeypatch):
    monkeypatch.chdir(made_up.folder)
    result = pipeline.run("benchmark.toml", "out", repo_url="repos/{owner}/{name}", cache="cache", workers=0)
    assert (result.complete, result.measured, result.reused) == (True, 30, 0)
    assert measured_and_reused(made_up.run()) == (0, 30)


def test_failed_rows_are_a_result_and_no_error(made_up):
    result = pipeline.run(made_up.config, repo_url=made_up.folder / "nowhere/{name}", cache=made_up.cache, workers=0)
    assert not result.complete


def test_notes_are_returned_and_the_command_prints_them(made_up):
    made_up.patches["agent0"]["no-such-task"] = adding("pass")
    made_up.save()
    made_up.config.write_text('python = "3.2"\n' + made_up.config.read_text())
    notes = pipeline.run(made_up.config, cache=made_up.cache, workers=0).notes
    assert ("Python 3.2" in notes[0], "no-such-task" in notes[1]) == (True, True)
    printed = made_up.run().stderr
    assert [printed.count(text) for text in notes] == [1, 1]


def test_progress_goes_to_the_caller(made_up):
    heard = []

    class Listener(pipeline.Progress):
        def rows(self, done, total):
            heard.append((done, total))

    pipeline.run(made_up.config, cache=made_up.cache, workers=0, progress=Listener())
    assert heard == [(0, 30), (10, 30), (20, 30), (30, 30)]


@pytest.mark.parametrize(
    "options",
    [{"workers": -1}, {"workers": 0, "address": "auto"}, {"offline": True, "refresh": True}, {"attempt_timeout": 0}],
)
def test_bad_arguments_are_refused_before_anything_is_written(made_up, options):
    with pytest.raises(pipeline.InputError, match=next(iter(options))):
        pipeline.run(made_up.config, **options)
    assert not made_up.out.exists()


def test_the_time_limit_holds_in_a_thread(made_up, monkeypatch):
    made_up.patches["agent0"]["task-0-0"] = adding("HANG_HERE")
    made_up.save()
    monkeypatch.setenv("PYTHONPATH", SABOTAGED["PYTHONPATH"])
    with ThreadPoolExecutor() as pool:
        result = pool.submit(pipeline.run, made_up.config, cache=made_up.cache, workers=0, attempt_timeout=1).result()
    assert result.manifest.statuses == {"measured": 29, "worker_failed": 1}


def test_a_script_with_no_main_guard_runs_on_ray_from_a_thread_and_prints_nothing(made_up):
    script = made_up.folder / "script.py"
    script.write_text(
        "import concurrent.futures, os, pipeline\n"
        "before = os.getcwd(), os.environ['HOME']\n"
        "with concurrent.futures.ThreadPoolExecutor() as pool:\n"
        "    print(pool.submit(pipeline.run, 'benchmark.toml', 'out', cache='cache', workers=1).result().digest)\n"
        "assert before == (os.getcwd(), os.environ['HOME'])\n"
    )
    done = subprocess.run([sys.executable, script], cwd=made_up.folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, made_up.undisturbed_digests()[0] + "\n", "")


def test_every_exported_name_is_there_with_its_signature():
    assert set(pipeline.__all__) <= set(dir(pipeline))
    assert [getattr(pipeline, name).__name__ for name in pipeline.__all__] == pipeline.__all__
    assert list(inspect.signature(pipeline.run).parameters)[:3] == ["config", "out", "repo_url"]
    assert not hasattr(pipeline, "walk")


@pytest.mark.parametrize("module", ["pipeline", "pipeline.execution.worker", "pipeline.cli.measure"])
def test_importing_loads_neither_duckdb_nor_ray(module):
    program = f"import sys, {module}; sys.exit(bool(sys.modules.keys() & {{'duckdb', 'ray'}}))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
