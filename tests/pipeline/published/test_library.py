import pytest

import pipeline
from parsimony.core.errors import InputError
from tests.support.runs import grid, make_run
from tests.support.snapshots import FinishedBenchmark
from tests.support.tampering import Verified


@pytest.fixture
def run(tmp_path):
    return make_run(tmp_path / "run", grid({"a": [1, 2]}))


def test_it_takes_one_reference_or_several_as_text_or_paths(run):
    for against in (run, str(run), [run], (str(run), run), iter([run])):
        result = pipeline.verify(str(run), against)
        assert (result.ok, [check.name for check in result.checks]) == (True, ["files", "run"])


def test_it_returns_what_the_command_prints_and_prints_nothing(run, tmp_path, capfd):
    (tables := tmp_path / "tables").mkdir()
    (tables / "a.csv").write_text("submission,task_id,resolved,net_units\na,t0,true,1\na,t1,true,9\n")
    (tables / "chart.png").touch()
    result = pipeline.verify(run, tables)
    assert capfd.readouterr() == ("", "")
    assert not result.ok
    assert not result
    assert "skipped 1 files (chart.png)" in result.notes[0]
    printed = Verified(run, "--against", tables).rows
    assert [dict.fromkeys(printed[0]) | row for row in result.findings] == printed
    assert [row["task_id"] for row in result.findings if row["part"] == "attempts"] == ["t1"]


def test_it_recomputes_in_silence(tmp_path, capfd):
    made_up = FinishedBenchmark(tmp_path, repos=1, tasks_each=1, submissions=1).restored()
    capfd.readouterr()
    result = pipeline.verify(
        made_up.out, recompute=1, config=made_up.folder / "benchmark.toml", cache=str(made_up.cache)
    )
    assert (result.ok, result.checks[-1].name, capfd.readouterr()) == (True, "recompute", ("", ""))


def test_input_that_cannot_be_read_raises(run, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        pipeline.verify(run, tmp_path / "absent.csv")
