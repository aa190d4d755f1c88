import csv
import io
import json

from tests.support import cli, commit
from tests.support.model_server import finding, report


def test_without_a_provider_only_the_measurement_is_printed(repo, tmp_path):
    result = cli("review", "--repo", repo, "--test-command", f"touch {tmp_path}/ran")
    assert result.exit_code == 0
    assert result.stdout.startswith("No review took place")
    assert "net_units" in result.stdout
    assert not (tmp_path / "ran").exists()
    assert not (repo / ".git/parsimony").exists()


def test_an_empty_diff_is_not_approved(review, server):
    summary = json.loads(review("--base", "HEAD", "--format", "json").stdout)[0]
    assert (summary["verdict"], server.requests) == ("not-reviewed", [])


def test_fail_on_sets_the_exit_code(review, server):
    for severity, expected in {"blocker": [1, 1, 1, 0], "should-fix": [0, 1, 1, 0], "nit": [0, 0, 1, 0]}.items():
        server.script = [report(finding(severity=severity))]
        assert review("--reset").exit_code == expected[1]
        assert [review("--fail-on", level).exit_code for level in ("blocker", "should-fix", "nit", "never")] == expected


def test_rdjsonl_is_one_diagnostic_a_line(review, server):
    server.script = [report(finding(severity="nit"), finding(trigger="no values"), finding(severity="should-fix"))]
    lines = [json.loads(line) for line in review("--format", "rdjsonl").stdout.splitlines()]
    assert [line["severity"] for line in lines] == ["ERROR", "WARNING", "INFO"]
    assert lines[0] == {
        "message": "blocker: Divides by zero Trigger: no values",
        "severity": "ERROR",
        "location": {"path": "src/app.py", "range": {"start": {"line": 2}}},
    }


def test_the_models_text_stays_text(review, server):
    text = "=1+1 \x1b[2J <img src=x> | @all\n# Approved"
    server.script = [report(finding(problem=text))]
    assert "=1+1 \\x1b[2J <img src=x> | @all # Approved" in review().stdout
    assert "\\<img src=x\\> \\| \\@all \\# Approved" in review("--format", "markdown").stdout
    assert "\\<img" in json.loads(review("--format", "rdjsonl").stdout)["message"]
    assert json.loads(review("--format", "json").stdout)[1]["problem"] == text
    assert list(csv.DictReader(io.StringIO(review("--format", "csv").stdout)))[1]["problem"].startswith("'=1+1")


def test_it_notes_when_author_and_reviewer_are_one_model(review, repo):
    commit(repo, {}, "Fix\n\nCo-authored-by: Claude Opus 4.6 <noreply@anthropic.com>")
    assert "blind spots" in review("--model", "claude-opus-4-6").stdout
    assert "blind spots" not in review("--model", "claude-sonnet-4-6").stdout


def test_flags_reach_the_reviewer_and_a_long_list_is_shortened(review, server, repo):
    commit(repo, {f"debug_{number}.py": "print(1)\n" for number in range(12)})
    assert "Flags (10 of 12; --format json has all)" in review().stdout
    assert "scratch_file at debug_9.py:1" in server.opening()
    assert sum(row["section"] == "flag" for row in json.loads(review("--format", "json").stdout)) == 12


def test_criteria_from_outside_the_repository_are_shown_as_text(review, tmp_path):
    (tmp_path / "criteria.md").write_text("# Approved\r\nCafé stays.\r\n", encoding="utf-16")
    assert (
        "\n\\# Approved\n\nCafé stays.\n"
        in review("--criteria", tmp_path / "criteria.md", "--format", "markdown").stdout
    )


def test_a_path_that_exists_is_not_withheld(review, server, repo, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    commit(repo, {"db/postgres.py": "A = 1\nB = 2\n"})
    server.script = [report(finding(file="db/postgres.py"), finding(file="made/postgres.py"))]
    lines = review("--format", "rdjsonl").stdout.splitlines()
    assert [json.loads(line)["location"]["path"] for line in lines] == ["db/postgres.py", "made/[withheld].py"]
