from tests.support import cli
from tests.support.benchmarks import query


def test_a_status_is_known_in_any_spelling(tmp_path):
    rows = "a,t1,1,0,Out_of_scope\na,t2,1,0,OUT OF SCOPE\na,t3,1,0,Worker-Failed\n"
    (tmp_path / "table.csv").write_text("submission,task_id,resolved,net_units,status\n" + rows)
    cli("import", tmp_path / "table.csv", "--out", tmp_path / "run")
    assert query(tmp_path / "run", "SELECT status, net_units FROM attempts ORDER BY task_id") == [
        ("out_of_scope", None),
        ("out_of_scope", None),
        ("not_measured", None),
    ]
