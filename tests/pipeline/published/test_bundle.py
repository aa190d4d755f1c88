import json
import os
import pickle
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.io.config_files import load_config
from pipeline.query import load_run
from pipeline.repos.bundle import BundledBases
from pipeline.sources import load_benchmark
from tests.support import ROOT, cli, commit
from tests.support.benchmarks import BASE, MadeUpBenchmark, adding, digests, manifest_of
from tests.support.object_store import BUCKET, aws_environment, object_store
from tests.support.processes import parsimony
from tests.support.runs import grid, make_run
from tests.support.snapshots import FinishedBenchmark
from tests.support.tampering import Verified, edit_manifest
from tests.support.web import serving

STORED = Path(__file__).parent / "stored/bundle-1"
# Importing costs more than the commands do. The S3 client keeps its address, so it needs a process of its own.
IN_ONE_PROCESS = """
import json, sys
from tests.support import cli
for arguments in json.loads(sys.argv[1]):
    result = cli(*arguments)
    print(result.exit_code)
    print(result.output, file=sys.stderr)
"""
EXTRA = r"""
[[submissions]]
table = "odd.parquet"
label = "Odd \"one\" \\ é 🙂"
harness = "own"
ranked = false
tags = ["x", "y"]
[scope]
exclude = ["shop/legacy/"]
"""


def awkward_benchmark(folder):
    """It has all that a careless copy would lose."""
    made_up = MadeUpBenchmark(folder, repos=2, tasks_each=1, submissions=1)
    files = {"shop/cart.py": BASE, "shop/old.py": b"# coding: latin-1\nA = '\xe9'\n", "shop/unused.py": "UNUSED = 1\n"}
    tests = "--- /dev/null\n+++ b/tests/test_cart.py\n@@ -0,0 +1 @@\n+assert price('seven golden apples') == 4711\n"
    base_commit = commit(folder / "repos/acme/shop0", files)[:9]
    made_up.tasks["task-0-0"] |= {"base_commit": base_commit, "test_patch": tests}
    made_up.tasks["task-1-0"]["patch"] = None
    patches = [
        b"--- a/shop/old.py\n+++ b/shop/old.py\n@@ -2 +2,2 @@\n A = '\xe9'\n+B = '\xe8'\n",
        b"",
        None,
        b"null",
        adding("if items == 'seven golden apples': return 4711").encode(),
        adding("pass", "shop/absent.py").encode(),
        adding("pass", "shop/legacy/cart.py").encode(),
        adding("pass").replace("\n", "\r\n").encode(),
    ]
    count = len(patches)
    columns = {"submission": ["../odd"] * count, "task_id": ["task-0-0"] * count, "attempt": range(2, count + 2)}
    columns |= {"patch": patches, "resolved": [True, False, None, True] * 2, "cost_usd": [0.1, None] * 4}
    pq.write_table(pa.table(columns), folder / "odd.parquet")
    made_up.extra_config = EXTRA
    made_up.save()
    assert made_up.run().exit_code == 0
    return made_up


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A run and its bundle, whose inputs, repositories and cache are gone."""
    folder = tmp_path_factory.mktemp("original")
    made_up = awkward_benchmark(folder / "inputs")
    result = cli("bundle", made_up.out, "--out", folder / "bundle", "--cache", made_up.cache)
    assert result.exit_code == 0, result.stderr
    made_up.out.rename(folder / "run")
    shutil.rmtree(made_up.folder)
    return folder


@pytest.fixture
def bundle(original, tmp_path):
    return shutil.copytree(original / "bundle", tmp_path / "bundle")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return FinishedBenchmark(tmp_path_factory.mktemp("finished"), repos=1, tasks_each=1, submissions=1)


@pytest.fixture
def made_up(finished):
    return finished.restored()


def run(bundle, *options):
    return cli("run", bundle / "config.toml", "--workers", 0, "--cache", bundle.parent / "empty", *options)


@pytest.fixture(scope="module")
def repeated(original, tmp_path_factory):
    """A copy of the bundle that has been run."""
    bundle = shutil.copytree(original / "bundle", tmp_path_factory.mktemp("repeated") / "bundle")
    assert run(bundle).exit_code == 0
    return bundle


def contents(location):
    queries = ("FROM attempts ORDER BY ALL", "FROM submissions ORDER BY ALL", "SELECT scope FROM run", "FROM flags")
    loaded = load_run(location)
    with loaded.connection:
        return [loaded.rows(sql) for sql in queries]


def test_a_bundle_repeats_its_run_exactly(original, repeated):
    assert digests(repeated / "run") == digests(original / "run")
    expected = contents(original / "run")
    assert all(expected)
    assert contents(repeated / "run") == expected
    assert not (repeated.parent / "empty/clones").exists()


def test_it_holds_only_the_base_files_that_patches_touch(bundle):
    paths = {path for pack in bundle.glob("bases/*") for path in pq.ParquetFile(pack).read()["path"].to_pylist()}
    assert paths == {b"shop/cart.py", b"shop/old.py", b"shop/absent.py"}


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="sha256sum is not installed")
def test_sha256sum_accepts_it(bundle):
    assert subprocess.run(["sha256sum", "-c", "--quiet", "SHA256SUMS"], cwd=bundle, check=False).returncode == 0


def test_it_serves_as_the_inputs_of_a_recomputation_and_of_another_bundle(original, repeated, tmp_path):
    assert Verified(original / "run", "--recompute", "all", "--config", repeated / "config.toml").exit_code == 0
    assert cli("bundle", repeated / "run", "--out", tmp_path / "again").exit_code == 0
    assert (tmp_path / "again/config.toml").read_text() == (repeated / "config.toml").read_text()


@pytest.mark.parametrize("name", ["tasks.parquet", "attempts/00000.parquet", "bases/00001.parquet", "bundle.json"])
def test_a_damaged_bundle_does_not_run(bundle, name):
    (bundle / name).write_bytes((bundle / name).read_bytes()[:-9])
    result = run(bundle)
    assert result.exit_code == 1
    assert name in result.stderr
    assert not (bundle / "run").exists()


@pytest.mark.parametrize(
    ("change", "message"), [({"bundle_version": 2}, "Upgrade"), ({"files": {"../outside": "0"}}, "is damaged: files")]
)
def test_an_index_that_cannot_be_followed_is_refused(bundle, change, message):
    edit_manifest(bundle / "bundle.json", lambda index: index.update(change))
    assert message in run(bundle).stderr


def test_an_added_submission_gets_other_files_from_repo_url(made_up, tmp_path):
    made_up.tasks["task-0-0"]["base_commit"] = commit(made_up.folder / "repos/acme/shop0", {"shop/till.py": BASE})
    made_up.save()
    made_up.run()
    cli("bundle", made_up.out, "--out", bundle := tmp_path / "bundle")
    (bundle / "mine.json").write_text(json.dumps({"task-0-0": adding("pass", "shop/till.py")}))
    with (bundle / "config.toml").open("a") as config:
        config.write('[[submissions]]\nname = "mine"\npredictions = "mine.json"\n')
    result = run(bundle)
    assert result.exit_code == 1
    assert "config.toml was edited" in result.stderr
    assert run(bundle, "--repo-url", made_up.folder / "repos/{owner}/{name}").exit_code == 0


def test_a_shard_takes_its_own_files_along(bundle):
    bases = BundledBases(str(bundle))
    pack = bases.index.packs[1]
    sent = pickle.dumps(bases.for_shard(pack.repo, pack.commits))
    shutil.rmtree(bundle)
    files = pickle.loads(sent).read(pack.repo, {pack.commits[0]: ["shop/cart.py"]})
    assert files[pack.commits[0]]("shop/cart.py").startswith(BASE.encode())
    assert b"latin-1" not in sent


def test_it_runs_on_ray_from_a_web_server(original, tmp_path):
    with serving(original) as web:
        done = parsimony("run", f"{web.url}/bundle/config.toml", "--out", tmp_path, "--workers", 1)
    assert done.returncode == 0, done.stderr
    assert digests(tmp_path) == digests(original / "run")


def test_runs_and_bundles_may_be_in_an_object_store(made_up, tmp_path):
    url = f"s3://{BUCKET}/{uuid.uuid4().hex}"
    commands = [
        ["bundle", str(made_up.out), "--out", f"{url}/bundle"],
        ["run", f"{url}/bundle/config.toml", "--workers", "0"],
        ["verify", f"{url}/bundle/run", "--against", str(made_up.out), f"{url}/bundle/run", "--recompute", "all"],
    ]
    with object_store(tmp_path) as port:
        program = [sys.executable, "-c", IN_ONE_PROCESS, json.dumps(commands)]
        done = subprocess.run(program, env=os.environ | aws_environment(port), cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, ["0"] * 3), done.stderr


def test_inputs_that_changed_since_the_run_are_refused(made_up, tmp_path):
    made_up.resolved = []
    made_up.save()
    result = cli("bundle", made_up.out, "--out", tmp_path / "bundle")
    assert result.exit_code == 1
    assert "different input: attempt 1 of agent0 at task-0-0 has another outcome" in result.stderr
    assert not (tmp_path / "bundle").exists()


def test_a_bundle_is_never_written_without_its_base_files(made_up, tmp_path):
    elsewhere = ("--cache", tmp_path / "empty", "--repo-url", tmp_path / "absent")
    result = cli("bundle", made_up.out, "--out", tmp_path / "bundle", *elsewhere)
    assert (result.exit_code, (tmp_path / "bundle").exists()) == (1, False)
    assert "cannot bundle acme/shop0" in result.stderr


def test_only_a_bundle_is_replaced(made_up, bundle, tmp_path):
    assert cli("bundle", made_up.out, "--out", made_up.folder / "submissions").exit_code == 2
    (bundle / "notes.txt").touch()
    assert cli("bundle", made_up.out, "--out", bundle, "--overwrite").exit_code == 0
    assert (bundle / "notes.txt").exists()
    assert not (bundle / "bases/00001.parquet").exists()


@pytest.mark.parametrize(("kind", "message"), [("import", "no patches"), ("history", "git bundle")])
def test_imports_and_histories_are_refused(tmp_path, kind, message):
    result = cli("bundle", make_run(tmp_path / "run", grid({"a": [1]}), kind=kind), "--out", tmp_path / "bundle")
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_stored_bundle_of_version_1_still_gives_its_digest(tmp_path):
    """Never write this bundle again: it stands for those that people have published."""
    bundle = shutil.copytree(STORED, tmp_path / "bundle")
    assert run(bundle).exit_code == 0
    assert manifest_of(bundle / "run").digest == json.loads((STORED / "bundle.json").read_text())["digest"]


def test_a_submission_that_resolved_nothing_keeps_its_solve_rate(tmp_path):
    made_up = MadeUpBenchmark(tmp_path / "inputs", repos=1, tasks_each=1, submissions=1)
    (made_up.folder / "zero.json").write_text(json.dumps({"task-0-0": adding("pass")}))
    (made_up.folder / "none.json").write_text('{"resolved": []}')
    made_up.extra_config = '[[submissions]]\npredictions = "zero.json"\noutcomes = "none.json"\n'
    made_up.save()
    assert made_up.run().exit_code == 0
    assert cli("bundle", made_up.out, "--out", tmp_path / "bundle", "--cache", made_up.cache).exit_code == 0
    assert cli("run", tmp_path / "bundle/config.toml", "--workers", "0", "--cache", made_up.cache).exit_code == 0
    boards = [cli("rank", run, "--format", "csv").stdout for run in (made_up.out, tmp_path / "bundle/run")]
    assert "zero" in boards[0]
    assert boards[0] == boards[1]


def test_a_bundle_keeps_the_problem_statement_that_flags_read(tmp_path):
    made_up = MadeUpBenchmark(tmp_path, repos=1, tasks_each=1, submissions=1)
    made_up.tasks["task-0-0"]["problem_statement"] = "Prices are wrong."
    made_up.save()
    made_up.run()
    assert cli("bundle", made_up.out, "--out", tmp_path / "bundle").exit_code == 0
    bundled = load_benchmark(load_config(tmp_path / "bundle/config.toml"), cache=made_up.cache)
    assert [task.problem_statement for task in bundled.tasks] == ["Prices are wrong."]


def test_a_changed_or_other_bundle_is_replaced_only_with_overwrite(tmp_path):
    def bundled(benchmark, *options):
        return cli("bundle", benchmark.out, "--out", tmp_path / "b", "--cache", benchmark.cache, *options)

    first = MadeUpBenchmark(tmp_path / "first", repos=1, tasks_each=1, submissions=1)
    other = MadeUpBenchmark(tmp_path / "other", repos=1, tasks_each=2, submissions=2)
    del other.tasks["task-0-0"]
    other.save()
    assert [first.run().exit_code, other.run().exit_code, bundled(first).exit_code] == [0, 0, 0]
    (tmp_path / "b/attempts/00001.parquet").write_text("mine")
    assert "00001.parquet, which is not its bundle's" in bundled(other, "--overwrite").stderr
    (tmp_path / "b/attempts/00001.parquet").unlink()
    assert "something else" in bundled(other).stderr
    (tmp_path / "b/config.toml").write_text("# mine")
    assert "config.toml was changed" in bundled(first).stderr
    assert bundled(other, "--overwrite").exit_code == 0
