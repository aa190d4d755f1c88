import pytest

from tests.support import cli
from tests.support.records import BASE_COMMIT, FIGURES, PATCH_SHA256, ZEROS, metrics, record, write_records
from tests.support.runs import make_run, reference, row
from tests.support.tampering import Verified

INPUTS = {"patch_sha256": PATCH_SHA256, "base_commit": BASE_COMMIT, "python_version": "3.11"}
NO_FIGURES = dict.fromkeys(FIGURES)
HIGHER = {"units_added": 13, "units_deleted": 7, "churn": 20, "structural_churn": 15}
APPROXIMATE = {"approximate_files": ["shop.py"]}
LONG = {"units_added": 403, "units_deleted": 397, "churn": 800, "structural_churn": 700}
LONG_SHAPES = LONG | {"structural_churn": 900}
FAILED = {"analysis_status": "error", "metrics": None}
EXCLUDED = metrics(**ZEROS, excluded_files=["shop.py"])
BACKUP = {
    "repairs": ["backup_name"],
    "net_units": 11,
    "files": [{"path": "shop.py", **FIGURES}, {"path": "cart.py", **ZEROS, "net_units": 5}],
}
WITHOUT_BACKUP = {"touched_files": ["shop.py", "cart.py.new"], "excluded_files": ["cart.py.new"]}


def ours(submission="agent", task_id="task", **columns):
    return row(submission, task_id, 6) | FIGURES | INPUTS | columns


def unmeasured(status):
    return {"status": status, **NO_FIGURES}


ROOT_FILE = {"language": "typescript", "files": [{"path": "try.ts", "excluded_because": "new_root_file"}]}
TYPE_TEST = {"language": "typescript", "files": [{"path": "a/b.tst.ts", "excluded_because": "name"}]}
MORE = {"net_units": 9, "units_added": 13, "churn": 17}


def of_analyzer(version, path, **figures):
    return {"analyzer_version": version, "metrics": metrics(touched_files=["shop.ts", path], **figures)}


CASES = {
    "new root file, old analyzer": (ROOT_FILE, of_analyzer("0.7.0-beta", "try.ts", **MORE), "explained"),
    "new root file, later analyzer": (ROOT_FILE, of_analyzer("0.11.0-beta", "try.ts", **MORE), "mismatch"),
    "new root file, but less": (ROOT_FILE, of_analyzer("0.7.0-beta", "try.ts", net_units=1), "mismatch"),
    "type test, old analyzer": (TYPE_TEST, of_analyzer("0.10.1", "a/b.tst.ts", **MORE), "explained"),
    "old analyzer, no such file": (TYPE_TEST, of_analyzer("0.10.1", "b.ts", **MORE), "mismatch"),
    "same": ({}, {}, "identical"),
    "abbreviated commit": ({"base_commit": BASE_COMMIT[:7]}, {}, "identical"),
    "token figure": ({}, {"metrics": metrics(net_tokens=1, touched_files=["other.py"])}, "identical"),
    "both refuse": (unmeasured("does_not_apply"), FAILED, "identical"),
    "other patch and figure": ({"patch_sha256": "c" * 64, "net_units": 1}, {}, "different input"),
    "other commit": ({"base_commit": "c" * 40}, {}, "different input"),
    "other outcome": ({"outcome": "failed"}, {}, "different input"),
    "only `resolved` differs": ({}, {"resolved": False}, "different input"),
    "no patch there": ({}, {"analysis_status": "missing_patch", "metrics": None, "provenance": {}}, "different input"),
    "no patch here": (unmeasured("missing_patch") | {"patch_sha256": None}, {}, "different input"),
    **{name: ({}, {"metrics": metrics(**{name: value - 1})}, "mismatch") for name, value in FIGURES.items()},
    "approximated": ({}, {"metrics": metrics(**HIGHER, **APPROXIMATE)}, "explained"),
    "higher, yet not approximated": ({}, {"metrics": metrics(**HIGHER)}, "mismatch"),
    "approximated, other net": ({}, {"metrics": metrics(**HIGHER, **APPROXIMATE, net_units=7)}, "mismatch"),
    "approximated, no such alignment": ({}, {"metrics": metrics(**APPROXIMATE, units_added=11)}, "mismatch"),
    "approximated, but lower": (HIGHER, {"metrics": metrics(**APPROXIMATE)}, "mismatch"),
    "approximated shapes, short change": ({}, {"metrics": metrics(**APPROXIMATE, structural_churn=998)}, "mismatch"),
    "approximated shapes, long change": (LONG, {"metrics": metrics(**APPROXIMATE, **LONG_SHAPES)}, "explained"),
    "more files": ({}, {"metrics": metrics(files_changed=2)}, "explained"),
    "more files and units": ({}, {"metrics": metrics(files_changed=2, churn=15)}, "mismatch"),
    "repaired": ({"repairs": ["fuzz"]}, FAILED, "explained"),
    "refused without need of repair": ({"repairs": ["final_newline"]}, FAILED, "mismatch"),
    "repaired, and measured otherwise": ({"repairs": ["fuzz"], "net_units": 1}, {}, "mismatch"),
    "backup_name alone": ({"repairs": ["backup_name"]}, {"metrics": EXCLUDED}, "explained"),
    "backup_name among others": (BACKUP, {"metrics": metrics(**WITHOUT_BACKUP)}, "explained"),
    "backup_name, and another differs": (BACKUP, {"metrics": metrics(**WITHOUT_BACKUP, net_units=7)}, "mismatch"),
    "backup_name, no file lists": (BACKUP, {"metrics": {"net_units": 123456}}, "mismatch"),
    "backup_name, no figures by file": (BACKUP | {"files": None}, {"metrics": metrics(net_units=123456)}, "mismatch"),
    "excluded only there": ({}, {"metrics": EXCLUDED}, "mismatch"),
    "out of scope": (unmeasured("out_of_scope"), {"metrics": EXCLUDED}, "explained"),
    "out of scope, not 0": (unmeasured("out_of_scope"), {"metrics": EXCLUDED | {"net_units": 1}}, "mismatch"),
    "newer syntax": (unmeasured("syntax_error"), {}, "explained"),
    "impossible Python": (unmeasured("syntax_error") | {"python_version": "3.9"}, {}, "mismatch"),
    "same Python": (unmeasured("syntax_error") | {"python_version": "3.14"}, {}, "mismatch"),
    "applies only there": (unmeasured("does_not_apply"), {}, "mismatch"),
    "not tried": ({}, {"analysis_status": "not_selected", "metrics": None}, "only on one side"),
    "other mode": ({}, {"metrics": metrics(mode="hunks", net_units=1)}, "only on one side"),
}


@pytest.mark.parametrize("case", CASES)
def test_each_attempt_gets_one_class(tmp_path, case):
    columns, fields, expected = CASES[case]
    run = make_run(tmp_path / "run", [ours(**columns)])
    verified = Verified(run, "--against", write_records(tmp_path / "records.jsonl", record(**fields)))
    assert verified.part("counts", "result", "count") == [(expected, 1)]
    assert verified.exit_code == (expected not in ("identical", "explained"))
    assert ("on the run's word" in verified.said) == (case == "newer syntax")


def test_folders_globs_and_lists_of_files_are_one_comparison(tmp_path):
    run = make_run(tmp_path / "run", [ours("a"), ours("a", "lone"), ours("b", attempt=2), ours("c")])
    first = write_records(tmp_path / "records/a.jsonl", record(agent="a"), record(agent="a", task_id="absent"))
    second = write_records(
        tmp_path / "records/b.jsonl", record(agent="deepswe-v1.1_mini_swe_agent_b", task_id="task#2")
    )
    for references in ([first.parent], [first.parent / "*.jsonl"], [first, second], [first, first.parent]):
        verified = Verified(run, "--against", *references)
        assert (verified.exit_code, verified.count("identical"), verified.count("only on one side")) == (0, 2, 2)
        assert "not in the records: 1 (c)" in verified.said


def test_what_a_record_lacks_is_said_to_be_unchecked(tmp_path):
    bare = {"agent": "agent", "task_id": "task", "metrics": {"net_units": 6}}
    verified = Verified(make_run(tmp_path / "run", [ours()]), "--against", write_records(tmp_path / "r.jsonl", bare))
    assert verified.exit_code == 0
    for field in ("patch_sha256", "base_commit", "outcome", "churn"):
        assert f"{field} (1 of 1)" in verified.said


def test_reference_patches_are_compared_too(tmp_path):
    run = make_run(tmp_path / "run", [ours("a"), ours("b"), reference("task", 6) | FIGURES])
    records = [record(agent="a", human_metrics=metrics()), record(agent="b", human_metrics=metrics(net_units=7))]
    verified = Verified(run, "--against", write_records(tmp_path / "r.jsonl", *records))
    assert (verified.exit_code, verified.named) == (1, [("mismatch", "(human)", "task", ["net_units"])])


@pytest.mark.parametrize("records", [[], [record(agent="other")]])
def test_nothing_to_compare_fails(tmp_path, records):
    verified = Verified(
        make_run(tmp_path / "run", [ours()]), "--against", write_records(tmp_path / "r.jsonl", *records)
    )
    assert verified.exit_code == 1
    assert "nothing to compare" in verified.said


def test_the_limit_shortens_the_list_and_not_the_count(tmp_path):
    run = make_run(tmp_path / "run", [ours(task_id=f"t{n}", net_units=0) for n in range(4)])
    records = write_records(tmp_path / "r.jsonl", *(record(task_id=f"t{n}") for n in range(4)))
    verified = Verified(run, "--against", records, "--limit", 1)
    assert (verified.count("mismatch"), len(verified.named)) == (4, 1)
    assert len(Verified(run, "--against", records, "--limit", 0).named) == 4


def test_the_markdown_report_stands_alone_and_keeps_names_as_text(tmp_path):
    name = "<b>x</b>|[y](z)\x1b"
    run = make_run(tmp_path / "run", [ours(name, net_units=5)], name=name)
    records = write_records(tmp_path / "r.jsonl", record(agent=name))
    report = cli("verify", run, "--against", records, "--format", "markdown").stdout
    assert report.startswith("# Replication report: ")
    for text in ("FAILED: records.", "1 of 1 patch hashes match", "net_units: 5 here, 6 there", "## Sources"):
        assert text in report
    assert not any(text in report for text in ("<b>", "[y]", "\x1b"))
