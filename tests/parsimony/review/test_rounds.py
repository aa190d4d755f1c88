import hashlib
import json
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support import cli, commit, git
from tests.support.model_server import Http, approve, finding, report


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

    commit(repo, {".env": "DB_PASSWORD=made-up-1\n"})
    server.script = [approve()]
    third = review()
    assert "Note: .env:1: The branch commits a secret" in third.stdout
    assert (third.exit_code, len(server.requests)) == (1, 2)
    assert "needs --reset" in third.stdout
    assert "Divides by zero" in third.stdout
    assert "Approved (round 1 of 2)." in review("--reset", "--exclude", ".env").stdout


def test_only_a_failing_review_uses_a_round(review, server, repo):
    server.script = [approve(), report(finding(severity="nit")), approve(), report(finding()), approve()]
    for number, expected in enumerate([(0, 1), (0, 1), (0, 1), (1, 1), (0, 2), (0, 2)], 1):
        another_commit(repo, number)
        result = review("--format", "json")
        assert (result.exit_code, json.loads(result.stdout)[0]["round"], len(server.requests)) == (*expected, number)


def test_a_secret_fails_until_it_is_gone_or_excluded_and_uses_no_round(review, server, repo):
    for number, answer in enumerate([Http(500), Http(500), approve(), approve()]):
        commit(repo, {".env.test": f"DB_PASSWORD=made-up-{number}\n"})
        server.script = [answer]
        result = review("--retries", 0)
        assert (result.exit_code, "1 blocker" in result.stdout, "round 1 of 2" in result.stdout) == (1, True, True)
    assert "1 blocker (round 1 of 2, stored result)" in review().stdout
    assert "Approved (round 1 of 2)" in review("--exclude", ".env.test").stdout


def test_rounds_belong_to_the_branch_across_amends_and_worktrees(review, server, repo, tmp_path):
    server.script = [report(finding())]
    review()
    git(repo, "commit", "-q", "--amend", "-m", "Reworded")
    git(repo, "switch", "-qc", "other", "main")
    another_commit(repo, 1)
    assert "(round 1 of 2)" in review().stdout
    git(repo, "worktree", "add", "-q", tmp_path / "tree", "topic")
    assert "(round 2 of 2)" in review("--repo", tmp_path / "tree").stdout


@pytest.mark.parametrize("escape", [["--detach"], ["-c", "other"]])
def test_leaving_the_branch_does_not_escape_its_rounds(review, server, repo, escape):
    server.script = [report(finding())]
    review()
    git(repo, "switch", "-q", *escape)
    assert "round 1 of 2, stored result" in review().stdout
    another_commit(repo, 1)
    assert "(round 2 of 2)" in review().stdout
    another_commit(repo, 2)
    assert "No review of" in review().stdout
    assert "(round 1 of 2)" in review("--reset").stdout
    git(repo, "switch", "-q", "--detach", "main")
    commit(repo, {"src/app.py": "A = 1\nB = 2\n"}, "Other work")
    assert "(round 1 of 2)" in review().stdout


@pytest.fixture
def in_new_clone(review, repo, tmp_path):
    """Reviews the origin's HEAD as CI does: detached, in a clone that has only the base branch."""

    def run(*, merged=False):
        clone = Path(tempfile.mkdtemp(dir=tmp_path))
        git(repo, "clone", "-q", "--no-local", "--single-branch", "--branch=main", repo, clone)
        git(clone, "fetch", "-q", "origin", "HEAD")
        git(clone, "switch", "-q", "--detach", "main" if merged else "FETCH_HEAD")
        if merged:
            git(clone, "merge", "-q", "--no-ff", "-m", f"Merge in {clone.name}", "FETCH_HEAD")
        return review("--repo", clone, "--state", tmp_path / "state")

    return run


@pytest.mark.parametrize(
    ("history", "merged"), [("added to", True), ("amended and rebased", True), ("squashed", False)]
)
def test_three_failing_commits_in_new_clones(in_new_clone, server, repo, on_base, monkeypatch, merged, history):
    if history == "squashed":
        monkeypatch.setenv("GITHUB_HEAD_REF", "topic")
    server.script = [report(finding())]
    for number, expected in enumerate(["(round 1 of 2", "with 1 blocker (round 2 of 2", "No review of"], 1):
        another_commit(repo, number)
        if history != "added to":
            git(repo, "rebase", "-q", "main")
            git(repo, "reset", "-q", "--soft", "HEAD~")
            git(repo, "commit", "-q", "--amend", *(["-m", f"Try {number}"] if history == "squashed" else ["--no-edit"]))
        first = in_new_clone(merged=merged)
        on_base({"moved.txt": f"{number}\n"})
        for result in (first, in_new_clone(merged=merged)):
            assert (result.exit_code, len(server.requests)) == (1, min(number, 2))
            assert expected in result.stdout
            assert "Divides by zero" in result.stdout
        assert ("of the earlier commit" in result.stdout) == (merged and number < 3)

    monkeypatch.setenv("GITHUB_HEAD_REF", "another")
    git(repo, "switch", "-qc", "another", "main")
    commit(repo, {"src/app.py": "A = 1\nB = 2\n"}, "Other work")
    assert "(round 1 of 2)" in in_new_clone(merged=merged).stdout


def test_the_branch_cannot_commit_its_own_rounds(review, server, repo):
    assert "uncommitted" not in review("--state", repo / "state").stderr
    commit(repo, {})
    for state, message in {"state": "could forge", ".": "could forge", "../repo/.git/HEAD": "cannot keep"}.items():
        result = review("--state", repo / state)
        assert (result.exit_code, len(server.requests)) == (2, 1)
        assert message in result.stderr


def test_rounds_stored_by_version_1_0_still_count(review, server, repo):
    terms = {
        "merge_base": "0" * 40,
        "provider": "openai",
        "model": "old",
        "server": "api.openai.com",
        "part_size": 80000,
    }
    terms |= {"prompt_sha256": "0", "criteria_sha256": None, "test_command_sha256": None, "test_timeout": None}
    record = {"commit": git(repo, "rev-parse", "HEAD").strip(), "terms": terms, "prompt_source": "built-in"}
    record |= {"criteria": None, "tests": None, "parts": 1, "checked": [], "notes": []}
    record |= {"usage": {"turns": 1, "input_tokens": 9, "output_tokens": 9}}
    record |= {"findings": [finding(revision="head", verified=True)]}
    file = repo / ".git/parsimony/review" / f"{hashlib.sha256(b'topic').hexdigest()[:32]}.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps([record]))
    assert "1 blocker (round 1 of 2, stored result)" in review().stdout
    another_commit(repo, 1)
    assert "Approved (round 2 of 2)" in review().stdout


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
