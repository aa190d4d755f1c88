"""What a run does with the files and rows that its output folder holds already."""

import hashlib
import shutil

import pyarrow as pa
import pytest

import pipeline
from pipeline.execution import measuring, planning
from pipeline.io.locations import Folder, StorageError
from pipeline.store.manifest import Description
from pipeline.store.shards import encode_shard, rows_to_table
from pipeline.store.writer import write_run
from tests.support import ROOT, cli
from tests.support.benchmarks import adding, digests, manifest_of, measured_and_reused
from tests.support.runs import make_run, row

RELEASED = ROOT / "tests/pipeline/store/stored/format-1"
THEIRS = encode_shard(pa.table({"text": ["mine"]}))
ITS_HASH = hashlib.sha256(THEIRS).hexdigest()[:16]
WHERE_A_RUN_WRITES = {
    f"shards/train-00000-of-00001-{ITS_HASH}.parquet": THEIRS,
    f"shards/part-00000-{ITS_HASH}.parquet": THEIRS,
    f"spare/part-00000-{ITS_HASH}.parquet": b"not Parquet",
    "shards/download.partial": b"half",
    "shards/train-00000-of-00001-0123456789abcdef.parquet": b"",
    "SHA256SUMS": f"{'0' * 64}  weights.bin\n".encode(),
    "manifest.json": b'{"name": "app", "icons": []}',
}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


@pytest.mark.parametrize("name", WHERE_A_RUN_WRITES)
@pytest.mark.parametrize("in_a_run", [False, True])
def test_a_file_that_no_run_wrote_is_refused_even_with_overwrite(tmp_path, name, in_a_run):
    if in_a_run:
        make_run(tmp_path, [row("a", "t", 1)])
    put(tmp_path / name, WHERE_A_RUN_WRITES[name])
    before = files_in(tmp_path)
    with pytest.raises(pipeline.InputError, match=name):
        write_run(Folder(tmp_path), Description(name="new"), [rows_to_table([row("a", "t", 2)])], overwrite=True)
    assert files_in(tmp_path) == before


def test_other_files_may_lie_beside_a_run_but_a_run_does_not_start_among_them(made_up):
    put(made_up.out / "notes/todo.txt", b"mine")
    for options in ([], ["--overwrite"], ["--dry-run"]):
        result = made_up.run(*options)
        assert (result.exit_code, "notes/todo.txt" in result.stderr) == (2, True)
    (made_up.out / "notes/todo.txt").rename(made_up.out / ".gitkeep")
    assert made_up.run().exit_code == 0
    put(made_up.out / "index.html", b"page")
    assert made_up.run().exit_code == 0
    assert [(made_up.out / name).read_bytes() for name in (".gitkeep", "index.html")] == [b"mine", b"page"]


def test_a_file_that_appears_during_a_run_is_not_overwritten(made_up):
    class Intruder(pipeline.Progress):
        def rows(self, done, total):
            put(made_up.out / "SHA256SUMS", b"mine")

    with pytest.raises(pipeline.InputError, match="SHA256SUMS"):
        pipeline.run(made_up.config, cache=made_up.cache, workers=0, progress=Intruder())
    assert (made_up.out / "SHA256SUMS").read_bytes() == b"mine"


@pytest.mark.parametrize("finished", [True, False])
def test_a_released_run_of_something_else_is_replaced_only_with_overwrite(made_up, finished):
    shutil.copytree(RELEASED, made_up.out)
    count = manifest_of(made_up.out).rows
    if not finished:
        (made_up.out / "SHA256SUMS").unlink()
        (made_up.out / "manifest.json").rename(made_up.out / "manifest.json.0123abcd.partial")
    before = files_in(made_up.out)
    for options in ([], ["--dry-run"]):
        result = made_up.run(*options)
        assert (result.exit_code, f"--overwrite to drop its {count} rows" in result.stderr) == (2, True)
    assert f"drops {count} rows" in made_up.run("--overwrite", "--dry-run").stderr
    assert files_in(made_up.out) == before
    assert f"drops {count} rows" in made_up.run("--overwrite").stderr
    assert cli("verify", made_up.out).exit_code == 0


@pytest.mark.parametrize(
    ("change", "refused"),
    [
        ({"repo": "renamed/project"}, False),
        ({"repo": None, "base_commit": None}, False),
        ({"base_commit": "b" * 40}, False),
        ({"repo": "another/project", "base_commit": "b" * 40}, True),
    ],
)
def test_a_task_id_in_another_repository_is_another_task(tmp_path, change, refused):
    make_run(tmp_path, [row("a", "1", 1, base_commit="a" * 40)])
    rows = [row("a", "1", 2, base_commit="a" * 40) | change]
    if refused:
        with pytest.raises(pipeline.InputError, match="--overwrite"):
            make_run(tmp_path, rows)
    else:
        make_run(tmp_path, rows)
    assert pipeline.open_run(tmp_path).sql("SELECT net_units FROM attempts").fetchall() == [(1 if refused else 2,)]


def test_a_rerun_says_how_many_rows_it_drops(made_up):
    assert "drops" not in made_up.run().stderr + made_up.run().stderr
    shutil.rmtree(made_up.folder / "submissions/agent3")
    for options in (["--dry-run"], []):
        assert f"drops 6 rows that the earlier one in {made_up.out} had, of agent3." in made_up.run(*options).stderr


def test_a_truncated_manifest_is_written_again(made_up):
    made_up.run()
    manifest = made_up.out / "manifest.json"
    manifest.write_bytes(manifest.read_bytes()[:500])
    assert measured_and_reused(made_up.run()) == (0, 30)


def test_measured_rows_survive_failed_reruns_under_other_scopes(made_up):
    made_up.run()
    expected = digests(made_up.out)
    shutil.rmtree(made_up.folder / "repos")
    shutil.rmtree(made_up.cache)
    for folder in ("docs", "docs", "gen"):
        made_up.extra_config = f'[scope]\nexclude = ["{folder}/**"]\n'
        made_up.save()
        failed = made_up.run()
        assert (failed.exit_code, "is kept in" in failed.stderr) == (1, True)
        assert len(list(made_up.out.glob("spare/*"))) == 3
    made_up.extra_config = ""
    made_up.save()
    assert measured_and_reused(made_up.run()) == (0, 30)
    assert digests(made_up.out) == expected
    assert not list(made_up.out.glob("spare/*"))


def test_a_rerun_works_where_deleting_is_denied_and_names_the_permission(made_up, monkeypatch):
    def deny(folder, name):
        raise StorageError(f"cannot remove {name}: Access Denied")

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "remove", deny)
        first = made_up.run()
        made_up.patches["agent1"]["task-1-0"] = adding("pass")
        made_up.save()
        second = made_up.run()
    assert (first.exit_code, "under way" in first.stderr, "s3:DeleteObject" in first.stderr) == (0, False, False)
    assert (second.exit_code, "s3:DeleteObject" in second.stderr) == (0, True)
    assert digests(made_up.out) == made_up.undisturbed_digests()
    assert measured_and_reused(made_up.run()) == (0, 30)
    assert cli("verify", made_up.out).exit_code == 0


@pytest.mark.parametrize("released", [False, True])
def test_running_out_of_memory_is_tried_again(made_up, monkeypatch, released):
    def starve(*arguments, **options):
        if released:
            return measuring.Measurement.unmeasured("too_large", "nested too deeply")
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(measuring, "prepare", starve)
        if released:
            patch.setattr(planning, "analyzer_version", lambda cache: manifest_of(RELEASED).versions["analyzer"])
        made_up.run()
    assert manifest_of(made_up.out).statuses == {"too_large" if released else "worker_failed": 30}
    assert measured_and_reused(made_up.run()) == (30, 0)


def test_a_users_own_checksums_do_not_make_their_files_ours(made_up):
    name = "shards/train-00000-of-00001-0123456789abcdef.parquet"
    put(made_up.out / name, THEIRS)
    put(made_up.out / "SHA256SUMS", f"{hashlib.sha256(THEIRS).hexdigest()}  {name}\n".encode())
    before = files_in(made_up.out)
    assert made_up.run("--overwrite").exit_code == 2
    assert files_in(made_up.out) == before


def test_figures_outlast_patches_that_go_missing(made_up):
    made_up.run()
    whole, patches = digests(made_up.out), dict(made_up.patches["agent0"])
    made_up.patches["agent0"] = dict.fromkeys(patches)
    made_up.save()
    for _ in range(2):
        assert "6 rows that an earlier run measured have no patch now" in made_up.run().stderr
    made_up.patches["agent0"] = patches
    made_up.save()
    assert measured_and_reused(made_up.run()) == (0, made_up.row_count)
    assert (digests(made_up.out), list(made_up.out.glob("spare/*"))) == (whole, [])
