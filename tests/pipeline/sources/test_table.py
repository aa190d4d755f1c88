import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from parsimony.core.errors import InputError
from pipeline.io.config_files import load_config
from pipeline.model.benchmark import Submission
from pipeline.sources import load_benchmark
from tests.support.inputs import json_lines, load, write

TABLE = '[[submissions]]\ntable = "rows.csv"\n'
HEADER = "submission,task_id,patch,resolved,attempt\n"


def rows_of(attempts):
    return [(one.submission, one.task_id, one.attempt, one.patch, one.outcome, one.cost_usd) for one in attempts]


@pytest.mark.parametrize("table", ["parts", "parts/*"])
def test_parts_in_any_format_make_one_table(tmp_path, table):
    row = {"submission": "a", "task_id": "t1", "patch": "p", "resolved": True, "attempt": 2, "cost_usd": 0.5}
    write(tmp_path, {"parts/2.jsonl": json_lines([row | {"attempt": 1}]), "parts/_SUCCESS": ""})
    write(tmp_path, {"parts/3.csv": "Submission;Task ID;Patch;Resolved;Cost USD;Harness\nb;t2;p;no;1,25;h\n"})
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "parts/1.parquet")
    benchmark, attempts = load(tmp_path, f'[[submissions]]\ntable = "{table}"')
    assert rows_of(attempts) == [
        ("a", "t1", 2, b"p", "resolved", 0.5),
        ("a", "t1", 1, b"p", "resolved", 0.5),
        ("b", "t2", 1, b"p", "failed", 1.25),
    ]
    assert benchmark.submissions == [Submission("a"), Submission("b", harness="h")]


def test_columns_renames_and_name_stands_in_for_a_column(tmp_path):
    config = TABLE + 'name = "mine"\ncolumns = { task_id = "problem", patch = "answer", resolved = "reward" }'
    _, attempts = load(tmp_path, config, {"rows.csv": "problem,answer,reward,patch\nt1,p,1.0,reference\n"})
    assert rows_of(attempts) == [("mine", "t1", 1, b"p", "resolved", None)]


def test_unknown_tasks_and_empty_cells_are_counted(tmp_path):
    benchmark, attempts = load(tmp_path, TABLE, {"rows.csv": HEADER + "a,x,p,1,1\na,x,p,1,2\na,t1,,0,1\n"})
    assert rows_of(attempts) == [("a", "t1", 1, None, "failed", None)]
    assert "skipped 2 attempts for tasks not in the benchmark (x)" in benchmark.notes[0]
    assert "1 empty patch cells were read as missing" in benchmark.notes[1]


def test_rows_arrive_before_the_file_is_read_to_its_end(tmp_path):
    load(tmp_path, TABLE, {"rows.csv": HEADER + "a,t1,p,1,1\n"})
    write(tmp_path, {"rows.csv": HEADER + "a,t1,p,1,1\n" * 100 + '"'})
    attempts = load_benchmark(load_config(str(tmp_path / "config.toml")), cache=tmp_path).attempts()
    assert next(attempts).origin == f"{tmp_path}/rows.csv, line 2"
    with pytest.raises(InputError, match="line 102"):
        list(attempts)


@pytest.mark.parametrize(
    ("text", "config", "message"),
    [
        ("task_id,patch,resolved\n", "", "no column `submission`.*map it with `columns`"),
        (HEADER, 'columns = { attempt = "seed" }', "no column `seed`"),
        (HEADER, "", "holds no attempts"),
        (HEADER + "a,t1,p,1,-1\n", "", "line 2: `attempt` '-1' .* from 0 or 1"),
        (HEADER + ",t1,p,1,1\n", "", "line 2: `submission` is missing"),
        (HEADER + "(human),t1,p,1,1\n", "", "kept for the reference patches"),
        (HEADER + "a,t1,p,1,1\nb,t2,p,1,1\n", 'name = "x"', "line 3: the table holds several submissions"),
    ],
)
def test_bad_tables_are_explained(tmp_path, text, config, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, TABLE + config, {"rows.csv": text})
