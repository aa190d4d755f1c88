import shutil

import pytest

from tests.support import cli
from tests.support.runs import grid, make_run, row
from tests.support.tampering import Verified, edit_manifest
from tests.support.web import serving


@pytest.fixture
def run(tmp_path):
    return make_run(tmp_path / "run", grid({"a": [1, 2, 3], "b": [4, 5, 6]}), shards=3)


def shards_of(run):
    return sorted(run.glob("shards/*"))


def test_a_sound_run_passes(run):
    result = cli("verify", run)
    assert result.exit_code == 0
    assert result.stdout.endswith("OK: the run's files match its manifest.\n")


def test_every_changed_missing_and_stray_shard_is_named(run):
    flipped, removed, kept = shards_of(run)
    data = bytearray(flipped.read_bytes())
    data[len(data) // 2] ^= 1
    flipped.write_bytes(data)
    removed.unlink()
    (run / "shards/deep").mkdir()
    shutil.copy(kept, run / "shards/deep/stray.parquet")
    verified = Verified(run)
    assert verified.exit_code == 1
    assert verified.part("files", "result", "path") == [
        ("changed", f"shards/{flipped.name}"),
        ("missing", f"shards/{removed.name}"),
        ("unexpected", "shards/deep/stray.parquet"),
    ]


def test_no_damage_to_a_shard_crashes_a_comparison(run, tmp_path):
    original, shard = shutil.copytree(run, tmp_path / "original"), shards_of(run)[0]
    data = shard.read_bytes()
    for position in range(0, len(data), len(data) // 40):
        shard.write_bytes(data[:position] + bytes([data[position] ^ 0x55]) + data[position + 1 :])
        result = cli("verify", run, "--against", original)
        assert result.exit_code == 1
        assert shard.name in result.output


def test_a_truncated_manifest_is_caught(run):
    (run / "manifest.json").write_text((run / "manifest.json").read_text()[:300])
    result = cli("verify", run)
    assert result.exit_code == 1
    assert "manifest.json is damaged or truncated" in result.stderr


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda m: m.update(digest="0" * 64), "`digest` does not fit"),
        (lambda m: m["digests"].pop("figures/1"), "another digest for figures/1"),
        (lambda m: m["shards"][0]["digests"].update({"inputs/1": "0"}), "another digest for inputs/1"),
        (lambda m: m["shards"].append(m["shards"][0]), "lists a shard twice"),
        (lambda m: m["shards"].pop(), "`rows` does not fit"),
        (lambda m: m["submissions"].pop(), "submission b does not fit"),
        (lambda m: m["submissions"][0].update(ranked=False), "not the one in SHA256SUMS"),
        (lambda m: m["shards"][0].update(path="shards/../../other.parquet"), "is not a Parquet file under shards/"),
    ],
)
def test_a_manifest_is_not_believed(run, change, said):
    edit_manifest(run / "manifest.json", change)
    result = cli("verify", run)
    assert result.exit_code == 1
    assert said in result.output


def test_only_an_import_may_state_a_solve_rate(tmp_path):
    submissions = [{"name": "a", "published_rates": {"python": {"resolved": 9, "attempts": 9}}}]
    verified = Verified(make_run(tmp_path, grid({"a": [1]}), submissions=submissions))
    assert (verified.exit_code, verified.part("files", "result", "path")) == (1, [("changed", "manifest.json")])


def test_an_incomplete_run_fails(tmp_path):
    verified = Verified(make_run(tmp_path, [row("a", "t", None, status="base_unavailable")]))
    assert verified.exit_code == 1
    assert "incomplete (1 base_unavailable)" in verified.said


def test_a_run_on_a_web_server(run, tmp_path):
    with serving(tmp_path) as web:
        verified = Verified(f"{web.url}/run", "--against", f"{web.url}/run", f"{web.url}/run/manifest.json")
        assert verified.part("verdict", "check", "result") == [("files", "ok"), ("run", "ok"), ("run", "ok")]
        assert "stray shards were not looked for" in verified.said
        shards_of(run)[0].unlink()
        assert Verified(f"{web.url}/run").part("files", "result") == [("missing",)]


@pytest.mark.parametrize("options", [["--recompute", "0"], ["--recompute", "some"], ["--against", "absent"], ["other"]])
def test_bad_usage(run, options):
    assert cli("verify", run, *options).exit_code == 2
