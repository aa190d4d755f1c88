import gzip
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from parsimony.core.measurement import FLAGS
from tests.support import cli, real_data
from tests.support.benchmarks import manifest_of, query
from tests.support.records import ZEROS, metrics, record, write_records
from tests.support.runs import grid, make_run
from tests.support.tampering import forge
from tests.support.web import serving

HEADER = "submission,task_id,attempt,resolved,net_units\n"
TABLE = HEADER + "a,t1,1,true,1200\na,t1,2,false,-3\nb,t1,1,true,\nb,t2,1,,0\n"


def imported(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return cli("import", tmp_path / name, "--out", tmp_path / "run")


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    assert "imported, not recomputed" in imported(folder, TABLE).stdout
    return folder / "run"


def test_a_table_becomes_a_run_in_which_unknown_is_not_zero(earlier):
    columns = "submission, attempt, outcome, status, net_units, churn, net_units_guarded"
    assert query(earlier, f"SELECT {columns} FROM attempts ORDER BY submission, task_id, attempt") == [
        ("a", 1, "resolved", "measured", 1200, None, None),
        ("a", 2, "failed", "measured", -3, None, None),
        ("b", 1, "resolved", "not_measured", None, None, None),
        ("b", 1, "unknown", "measured", 0, None, None),
    ]
    assert query(earlier, "SELECT DISTINCT flags_unchecked FROM attempts") == [(list(FLAGS),)]


def test_the_digest_depends_on_neither_form_nor_order(earlier, tmp_path):
    expected = manifest_of(earlier).digests
    saved = "Results\r\nSubmission;Task ID;Attempt;Resolved;Net units\r\nb;t2;1;;0\r\nb;t1;1;YES;\r\n"
    saved += "a;t1;2;0;-3\r\n\r\na;t1;1;pass;1 200\r\n"
    columns = {"submission": list("aabb"), "task_id": ["t1", "t1", "t1", "t2"], "attempt": [1, 2, 1, 1]}
    columns |= {"resolved": [True, False, True, None], "net_units": [1200.0, -3.0, float("nan"), 0.0]}
    pq.write_table(pa.table(columns), tmp_path / "source.parquet")
    for content in (saved.encode("utf-16"), gzip.compress(TABLE.encode()), (tmp_path / "source.parquet").read_bytes()):
        assert imported(tmp_path, content).exit_code == 0
        assert manifest_of(tmp_path / "run").digests == expected


def test_optional_columns_are_kept(tmp_path):
    header = "submission,task_id,resolved,net_units,churn,language,status,repairs,cost_usd,label\n"
    rows = "a,t1,1,5,9,Go,done,offset;fuzz,0.5,Agent A\na,t2,1,0,0,,out_of_scope,,,\na,t3,1,,,,worker_failed,,,\n"
    assert imported(tmp_path, header + rows).exit_code == 0
    assert query(
        tmp_path / "run", "SELECT language, status, churn, repairs, cost_usd FROM attempts ORDER BY task_id"
    ) == [
        ("go", "measured", 9, ["fuzz", "offset"], 0.5),
        ("python", "out_of_scope", None, [], None),
        ("python", "not_measured", None, [], None),
    ]
    assert manifest_of(tmp_path / "run").submissions[0].label == "Agent A"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("submission,task_id,resolved,net_units\na,t,1,1\na,t,1,2\n", "line 3: submission 'a' already has attempt 1"),
        ("submission,task_id,resolved\na,t,1\n", "no column `net_units`"),
        (HEADER + "a,t,1,true,many\n", "line 2: `net_units` 'many' is not a number"),
        (HEADER + "a,t,1,true,1e30\n", "too large"),
        (HEADER + "a,t,-1,true,1\n", "number the attempts from 0 or 1"),
        (HEADER, "no attempts"),
        (
            "submission,task_id,resolved,net_units,status\na,t,1,70,too large\n",
            "does not go with a figure in `net_units`",
        ),
        ("submission,task_id,resolved,net_units,churn,status\na,t,1,,4,worker_failed\n", "a figure in `churn`"),
        ('{"agent": "a", "task_id": "t", "analysis_status": "fine", "metrics": {"net_units": 1}}', "write ok"),
        ("submission,ratio\na,0.5\n", "is a board"),
        ('{"agent": "a", "task_id": "t", "metrics": [1]}', "line 1: `metrics` [1] should be an object"),
        (
            '{"agent": "a", "task_id": "t", "metrics": null, "resolved": true, "evaluation_result": "failed"}',
            "contradict",
        ),
    ],
)
def test_bad_input_is_named_and_leaves_the_earlier_run(earlier, tmp_path, content, message):
    shutil.copytree(earlier, tmp_path / "run")
    result = imported(tmp_path, content)
    assert result.exit_code == 2
    assert message in result.stderr
    assert manifest_of(tmp_path / "run").rows == 4


def test_figures_that_do_not_add_up_are_kept_with_a_warning(tmp_path):
    header = "submission,task_id,resolved,net_units,units_added,units_deleted,churn\n"
    result = imported(tmp_path, header + "a,t1,1,5,6,1,7\na,t2,1,5,1,100,\na,t3,1,5,6,1,8\na,t4,1,5,6,,\n")
    assert (result.exit_code, manifest_of(tmp_path / "run").statuses) == (0, {"measured": 4})
    assert "in 2 rows, first at" in result.stderr
    assert "line 3" in result.stderr


def test_records_keep_their_statuses_rates_and_reference_patches(tmp_path):
    shared = {"agent": "deepswe-v1.1_mini_swe_agent_model", "benchmark_tasks": 10, "published_resolved_count": 7}
    write_records(
        tmp_path / "records/model.jsonl",
        record(**shared, task_id="a#1", human_metrics=metrics(net_units=3)),
        record(**shared, task_id="a#2", metrics=metrics(**ZEROS, excluded_files=["shop.py"])),
        record(**shared, task_id="b#1", metrics=metrics(net_units=None, lexical_files=["shop.py"])),
        record(**shared, task_id="b#2", metrics=metrics(mode="hunks")),
        record(**shared, task_id="c#1", metrics=None, analysis_status="fetch_error"),
        record(**shared, task_id="c#2", metrics=None, analysis_status="missing_patch"),
        record(**shared, task_id="d#1", analysis_status="OK", metrics=metrics(**ZEROS, touched_files=[])),
    )
    (tmp_path / "records/summary.json").write_text('{"total": 7}')
    run = tmp_path / "run"
    assert cli("import", tmp_path / "records", "--out", run).exit_code == 0
    assert query(run, "SELECT task_id, attempt, status, net_units FROM attempts ORDER BY ALL") == [
        ("a", 1, "measured", 6),
        ("a", 2, "out_of_scope", None),
        ("b", 1, "syntax_error", None),
        ("b", 2, "not_measured", None),
        ("c", 1, "not_measured", None),
        ("c", 2, "missing_patch", None),
        ("d", 1, "measured", 0),
    ]
    assert query(run, "SELECT submission, solve_rate, human_ratio FROM ranking") == [("model", 0.7, 2.0)]
    assert "summary.json was skipped" in manifest_of(run).notes[0]
    assert cli("verify", run, "--against", tmp_path / "records").exit_code == 0


def test_a_url_is_read_afresh_and_its_secrets_are_not_kept(tmp_path):
    with serving(tmp_path) as web:
        for content, rows in ((TABLE, 4), (HEADER + "a,t1,1,1,1\n", 1)):
            (tmp_path / "table.csv").write_text(content)
            cli("import", f"{web.url}/table.csv?token=hush", "--out", tmp_path / "run")
            assert manifest_of(tmp_path / "run").rows == rows
    assert "hush" not in (tmp_path / "run/manifest.json").read_text()


def test_the_published_samples_import(tmp_path):
    assert cli("import", real_data() / "published/record-samples.jsonl", "--out", tmp_path).exit_code == 0
    assert query(tmp_path, "SELECT language, status, count(*) FROM attempts GROUP BY ALL ORDER BY ALL") == [
        ("python", "measured", 4),
        ("python", "missing_patch", 1),
        ("python", "not_measured", 2),
        ("typescript", "measured", 1),
    ]


def test_a_status_is_known_in_any_spelling(tmp_path):
    rows = "a,t1,1,0,Out_of_scope\na,t2,1,0,OUT OF SCOPE\na,t3,1,0,Worker-Failed\n"
    (tmp_path / "table.csv").write_text("submission,task_id,resolved,net_units,status\n" + rows)
    cli("import", tmp_path / "table.csv", "--out", tmp_path / "run")
    assert query(tmp_path / "run", "SELECT status, net_units FROM attempts ORDER BY task_id") == [
        ("out_of_scope", None),
        ("out_of_scope", None),
        ("not_measured", None),
    ]


def test_a_legacy_encoding_is_refused_until_it_is_named(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/a.csv").write_text(HEADER + "a,t,1,true,1\n")
    row = '[{"submission": "модель", "task_id": "t", "resolved": true, "net_units": 2}]'
    (tmp_path / "tables/b.json").write_bytes(row.encode("cp1251"))
    importing = ("import", tmp_path / "tables", "--out", tmp_path / "run")
    verifying = ("verify", tmp_path / "run", "--against", tmp_path / "tables")
    for command in (importing, verifying):
        for options, said in (([], "b.json, line 1"), (["--encoding", "runes"], "'runes'")):
            refused = cli(*command, *options)
            assert (refused.exit_code, said in refused.stderr, "--encoding" in refused.stderr) == (2, True, True)
        assert cli(*command, "--encoding", "cp1251").exit_code == 0
    assert [entry.name for entry in manifest_of(tmp_path / "run").submissions] == ["a", "модель"]


def test_addresses_that_differ_only_in_their_query_are_all_read(tmp_path):
    with serving(tmp_path) as web:
        for name in "ab":
            body = f"{HEADER}{name},t,1,true,1\n"
            web.faults["e.csv"].append(f"HTTP/1.0 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        result = cli("import", f"{web.url}/e.csv?id=a", f"{web.url}/e.csv?id=b", "--out", tmp_path / "run")
    assert result.exit_code == 0, result.stderr
    manifest = manifest_of(tmp_path / "run")
    assert ([entry.name for entry in manifest.submissions], len(set(manifest.inputs.values()))) == (["a", "b"], 2)


@pytest.mark.parametrize("given", ["runs/one", "runs", "runs/*", "runs/one/manifest.json", "runs/one/shards/*"])
def test_a_run_keeps_all_that_its_manifest_says(tmp_path, given):
    stated = {"label": "Own", "harness": "h", "ranked": False, "tags": ["x"], "lists_resolved": True}
    rows = grid({"own": [1], "b": [2]}, reuse_key="k", flags=["hidden_code"])
    source = make_run(tmp_path / "runs/one", rows, submissions=[{"name": "own", **stated}], scope={"exclude": ["a"]})
    assert cli("import", tmp_path / given, "--out", tmp_path / "run").exit_code == 0
    ours, theirs = manifest_of(tmp_path / "run"), manifest_of(source)
    assert (ours.submissions, ours.scope, ours.digests) == (theirs.submissions, theirs.scope, theirs.digests)
    assert ours.kind == "import"


def test_a_ranked_column_is_honoured(tmp_path):
    table = "submission,task_id,resolved,net_units,ranked\na,t1,1,1,\na,t2,1,1,FALSE\nb,t1,1,1,yes\nc,t1,1,1,\n"
    assert imported(tmp_path, table).exit_code == 0
    assert [entry.ranked for entry in manifest_of(tmp_path / "run").submissions] == [False, True, True]
    for line, message in (("a,t3,1,1,true", "'a' is ranked here"), ("d,t1,1,1,perhaps", "true or false")):
        refused = imported(tmp_path, f"{table}{line}\n")
        assert (refused.exit_code, message in refused.stderr) == (2, True)


def test_a_boards_withheld_runs_are_not_ranked_and_its_tasks_are_no_records(tmp_path):
    write_records(tmp_path / "board/a.jsonl", record(agent="multilingual_a", task_id="t#1"))
    write_records(tmp_path / "board/withheld/b.jsonl", record(agent="b", task_id="t#1"))
    write_records(tmp_path / "board/population.jsonl", {"task_id": "t", "provenance": {}})
    assert cli("import", tmp_path / "board", "--out", tmp_path / "run").exit_code == 0
    assert query(tmp_path / "run", "SELECT submission, ranked FROM submissions") == [("a", True), ("b", False)]
    assert cli("verify", tmp_path / "run", "--against", tmp_path / "board").exit_code == 0
    forge(tmp_path / "run", submissions=[])
    assert cli("verify", tmp_path / "run", "--against", tmp_path / "board").exit_code == 1


def test_our_own_csv_is_read_back_with_names_that_look_like_formulas(tmp_path):
    names = ["@cf/meta/llama", "=sum", "+plus", "-minus", "'quoted"]
    rows = [each | {"task_id": "-t"} for each in grid({name: [size] for size, name in enumerate(names, 1)})]
    source = make_run(tmp_path / "source", rows)
    (tmp_path / "board.csv").write_text(cli("rank", source, "--format", "csv").stdout)
    assert imported(tmp_path, cli("sql", source, "FROM attempts", "--format", "csv").stdout).exit_code == 0
    assert manifest_of(tmp_path / "run").digest == manifest_of(source).digest
    assert cli("verify", source, "--against", tmp_path / "board.csv", tmp_path / "table.csv").exit_code == 0


def test_names_that_differ_only_in_case_or_spacing_get_a_note(tmp_path):
    assert "differ only in letter case" in imported(tmp_path, HEADER + "GPT 5,t,1,1,1\ngpt5,t,1,1,1\n").stderr


def test_a_reward_needs_a_threshold(tmp_path):
    assert "--threshold" in imported(tmp_path, "submission,task_id,reward,net_units\na,101.0,0.8,1\n").stderr
    cli("import", tmp_path / "table.csv", "--threshold", 0.5, "--out", tmp_path / "run")
    assert query(tmp_path / "run", "SELECT task_id, outcome FROM attempts") == [("101", "resolved")]
    assert cli("verify", tmp_path / "run", "--against", tmp_path / "table.csv", "--threshold", 0.5).exit_code == 0


def test_a_run_of_something_else_is_replaced_only_with_overwrite(earlier, tmp_path):
    shutil.copytree(earlier, tmp_path / "run")
    refused = imported(tmp_path, HEADER + "a,other,1,true,1\n")
    assert (refused.exit_code, "--overwrite" in refused.stderr, manifest_of(tmp_path / "run").rows) == (2, True, 4)
    assert "drops 4 rows" in cli("import", tmp_path / "table.csv", "--out", tmp_path / "run", "--overwrite").stderr
