import json

from filelock import FileLock

from tests.support import cli, commit, git
from tests.support.model_server import approve, finding, report


def another_commit(repo, number):
    commit(repo, {"src/more.py": f"X = {number}\n"})


def test_two_rounds_then_a_person(review, server, repo):
    server.script = [report(finding())]
    assert "Findings: 1 blocker (round 1 of 2)." in review().stdout
    again = review()
    assert (again.exit_code, len(server.requests)) == (1, 1)
    assert "round 1 of 2, stored result" in again.stdout

    another_commit(repo, 2)
    second = review()
    assert second.exit_code == 1
    assert "Handed over to a person, with 1 blocker (round 2 of 2)" in second.stdout

    another_commit(repo, 3)
    server.script = [approve()]
    third = review()
    assert (third.exit_code, len(server.requests)) == (1, 2)
    assert "needs --reset" in third.stdout
    assert "Divides by zero" in third.stdout
    assert "Approved (round 1 of 2)." in review("--reset").stdout


def test_an_approval_does_not_cover_a_later_commit(review, repo):
    for number in (1, 2):
        another_commit(repo, number)
        assert review().exit_code == 0
    another_commit(repo, 3)
    result = review("--format", "json", "--fail-on", "never")
    summary = json.loads(result.stdout)[0]
    assert (result.exit_code, summary["verdict"]) == (1, "handed-over")
    assert summary["reviewed_commit"] != summary["commit"]


def test_rounds_belong_to_the_branch_across_amends_and_worktrees(review, repo, tmp_path):
    review()
    git(repo, "commit", "-q", "--amend", "-m", "Reworded")
    git(repo, "switch", "-qc", "other")
    assert "(round 1 of 2)" in review().stdout
    git(repo, "worktree", "add", "-q", tmp_path / "tree", "topic")
    assert "(round 2 of 2)" in review("--repo", tmp_path / "tree").stdout


def test_a_detached_head_counts_its_ancestors(review, repo):
    git(repo, "switch", "-q", "--detach")
    review()
    another_commit(repo, 1)
    assert "(round 2 of 2)" in review().stdout
    git(repo, "switch", "-q", "--detach", "main")
    another_commit(repo, 2)
    assert "(round 1 of 2)" in review().stdout


def test_other_terms_do_not_undo_a_failure(review, server, repo):
    for number in (1, 2):
        another_commit(repo, number)
        server.script = [report(finding()), approve()]
        review()
        again = review("--part-size", 80001)
        assert (again.exit_code, len(server.requests)) == (1, number)
        assert "other terms (part_size)" in again.stdout
    assert "Approved" in review("--part-size", 80001, "--fail-on", "never").stdout
    assert "Handed over" in review("--part-size", 80001).stdout
    another_commit(repo, 3)
    assert "left 1 blocker" in review().stdout


def test_old_findings_are_not_posted_as_those_of_head(review, server, repo):
    server.script = [report(finding())]
    for number in (1, 2, 3):
        another_commit(repo, number)
        result = review("--format", "rdjsonl")
    diagnostic = json.loads(result.stdout)
    assert "src/app.py:2 in the earlier commit" in diagnostic["message"]
    assert diagnostic["location"]["range"]["start"]["line"] == 1


def test_the_timeout_is_a_term_only_for_tests(review):
    review()
    assert "stored" in review("--timeout", 60).stdout
    review("--test-command", "true")
    assert "stored" not in review("--test-command", "true", "--timeout", 60).stdout


def test_a_passing_result_stands_only_under_the_same_terms(review, server, tmp_path, on_base):
    server.script = [report(finding(severity="nit")), approve()]
    review()
    assert review("--fail-on", "never", "--max-turns", 3).exit_code == 0
    assert len(server.requests) == 1
    (tmp_path / "criteria.md").write_text("Be quick.")
    others = [("--model", "judge-2"), ("--criteria", tmp_path / "criteria.md"), ("--test-command", "true")]
    for count, options in enumerate(others, 2):
        result = review(*options)
        assert len(server.requests) == count
        assert "Approved (round 1 of 2)." in result.stdout
        assert "judge-1 reported 1 finding(s) on this same commit" in result.stdout
    assert "1 nit" in review().stdout
    on_base({".claude/agents/diff-reviewer.md": "---\nname: r\ndescription: d\n---\nNew standard."})
    assert "Under other terms (prompt)" in review().stdout


def test_without_a_provider_a_stored_result_is_not_shown(review, repo):
    review()
    assert "No review took place" in cli("review", "--repo", repo).stdout
    cli("review", "--repo", repo, "--reset")
    assert "stored" not in review().stdout


def test_a_damaged_or_busy_record_is_an_error(review, repo):
    review()
    [record] = (repo / ".git/parsimony/review").glob("*.json")
    with FileLock(record.with_suffix(".lock")):
        assert "under way" in review().stderr
    record.write_text("[{")
    assert "Give --reset" in review().stderr
    assert review("--reset").exit_code == 0
