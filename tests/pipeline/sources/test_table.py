import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from parsimony.core.errors import InputError
from pipeline.io.config_files import load_config
from pipeline.model.benchmark import Submission
from pipeline.sources import load_benchmark
from tests.support import cli
from tests.support.inputs import TASKS, json_lines, load, task, write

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


ROWS = [
    {"submission": "a/b c", "task_id": "t1", "patch": "p", "resolved": True},
    {"submission": "d", "task_id": "t2", "patch": "q", "resolved": False},
]


def save_to_disk(folder, new=pa.ipc.new_stream):
    write(folder, {"state.json": {"_data_files": []}, "dataset_info.json": {"features": {}}})
    for name in ["data-00000-of-00001.arrow", "cache-0a1b.arrow"]:
        with new(folder / name, pa.Table.from_pylist(ROWS).schema) as writer:
            writer.write_table(pa.Table.from_pylist(ROWS))


@pytest.mark.parametrize(
    "export",
    [
        lambda folder: pq.write_to_dataset(pa.Table.from_pylist(ROWS), folder, ["submission", "resolved"]),
        save_to_disk,
        lambda folder: save_to_disk(folder, pa.ipc.new_file),
        lambda folder: write(folder, {"t.json": {"columns": [*ROWS[0]], "data": [[*row.values()] for row in ROWS]}}),
    ],
    ids=["hive", "save_to_disk", "arrow file", "columns and data"],
)
def test_a_table_is_read_as_it_was_exported(tmp_path, export):
    export(tmp_path / "t")
    benchmark, attempts = load(tmp_path, '[[submissions]]\ntable = "t"')
    assert rows_of(attempts) == [("a/b c", "t1", 1, b"p", "resolved", None), ("d", "t2", 1, b"q", "failed", None)]
    assert benchmark.notes == []
    assert "as a table" in cli("init", tmp_path / "tasks.jsonl", tmp_path / "t", "--out", tmp_path / "b.toml").stderr


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "text.csv", "flat.csv"])
def test_a_dotted_column_reaches_into_any_format(tmp_path, name):
    rows = [{"task": "t1", "resolved": 1, "out": {"diff": "p"}}, {"task": "t2", "resolved": 0, "out": None}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "t.parquet")
    files = {"t.jsonl": json_lines(rows), "flat.csv": "task,resolved,out.diff\nt1,1,p\nt2,0,\n"}
    files["text.csv"] = 'task,resolved,out\nt1,1,"{""diff"": ""p""}"\nt2,0,\n'
    config = f'[[submissions]]\ntable = "{name}"\nname = "a"\ncolumns.patch = '
    assert [each.patch for each in load(tmp_path, config + '"out.diff"', files)[1]] == [b"p", None]
    with pytest.raises(InputError, match=r"has no (column )?`out.dif`"):
        load(tmp_path, config + '"out.dif"')


@pytest.mark.parametrize(("ours", "theirs"), [(101, "101.0"), (101.0, "101")])
def test_an_id_that_pandas_wrote_as_a_float(tmp_path, ours, theirs):
    files = {"tasks.jsonl": json_lines([task(ours)]), "rows.csv": f"{HEADER}a,{theirs},p,1.0,0.0\n"}
    assert rows_of(load(tmp_path, TABLE, files)[1]) == [("a", "101", 0, b"p", "resolved", None)]


def test_a_reward_between_0_and_1_needs_a_threshold(tmp_path):
    files = {"rows.csv": "submission,task,patch,reward\na,t1,p,0.75\na,t2,p,0.5\na,t3,p,-1\na,t4,p,\n"}
    with pytest.raises(InputError, match=r"line 2: the reward '0.75' .* `threshold = 1.0`"):
        load(tmp_path, TABLE, files)
    _, attempts = load(tmp_path, TABLE + "threshold = 0.75")
    assert [attempt.outcome for attempt in attempts] == ["resolved", "failed", "failed", "unknown"]


def test_duplicates_keeps_the_last_row(tmp_path):
    files = {"rows.csv": HEADER + "a,t1,p,1,1\na,t1,q,1,2\na,t1,r,0,1\n"}
    benchmark, attempts = load(tmp_path, TABLE + 'duplicates = "last"', files)
    assert [(each.attempt, each.patch) for each in attempts] == [(2, b"q"), (1, b"r")]
    assert "dropped 1 (t1)" in benchmark.notes[0]


def test_a_ranked_column_is_honoured(tmp_path):
    rows = "submission,task,patch,resolved,ranked\na,t1,p,1,true\nb,t1,p,1,\nb,t2,p,1,FALSE\nc,t1,p,1,\n"
    assert [each.ranked for each in load(tmp_path, TABLE, {"rows.csv": rows})[0].submissions] == [True, False, True]
    with pytest.raises(InputError, match="line 6: `ranked` 'no' differs from an earlier row of 'a'"):
        load(tmp_path, TABLE, {"rows.csv": rows + "a,t2,p,1,no\n"})


def test_a_submission_with_no_task_of_the_benchmark_stops_the_run(tmp_path):
    files = {"rows.csv": HEADER + "a,t1,p,1,1\nb,t2,p,1,1\n"}
    assert len(load(tmp_path, TASKS + 'ids = "t1"\n' + TABLE, files)[1]) == 1
    with pytest.raises(InputError, match=r"line 3, submission 'b': none .* like 'x2', and the tasks .* like 't1'"):
        load(tmp_path, TABLE, {"rows.csv": HEADER + "a,t1,p,1,1\nb,x2,p,1,1\n"})


def test_names_that_differ_only_in_case_or_spacing_are_noted(tmp_path):
    benchmark, _ = load(tmp_path, TABLE, {"rows.csv": HEADER + "GPT 5,t1,p,1,1\ngpt5,t2,p,1,1\ngpt-4,t1,p,1,1\n"})
    [note] = benchmark.notes
    assert note.startswith("'GPT 5' and 'gpt5' differ only in letter case or spacing")


def test_a_count_of_passed_tests_is_no_verdict(tmp_path):
    with pytest.raises(InputError, match=r"line 2: `passed` '1' may count tests"):
        load(tmp_path, TABLE, {"rows.csv": "submission,task,patch,passed,failed\na,t1,p,1,5\n"})
    assert load(tmp_path, TABLE + 'columns = { resolved = "passed" }')[1][0].outcome == "resolved"
    for text in ["passed,total\na,t1,p,true,5", "passed\na,t1,p,1"]:
        assert load(tmp_path, TABLE, {"rows.csv": f"submission,task,patch,{text}"})[1][0].outcome == "resolved"


def test_the_reference_is_not_taken_for_the_models_patch(tmp_path):
    _, [attempt] = load(tmp_path, TABLE, {"rows.csv": "submission,task,patch,model_patch,resolved\na,t1,gold,p,1\n"})
    assert attempt.patch == b"p"
