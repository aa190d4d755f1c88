import re
from pathlib import Path

from tests.support import commit, git


def test_the_result_is_handed_over_and_the_checkout_removed(review, server, repo, tmp_path):
    (repo / "check").write_text("#!/bin/sh\ncat alias; exit 3\n")
    (repo / "check").chmod(0o755)
    (repo / "alias").symlink_to("src/old.py")
    commit(repo, {".gitattributes": "check export-ignore\n"})
    result = review("--test-command", f"pwd > {tmp_path}/where; ./check")
    assert re.search(r"failed with exit code 3\.\n\nBEGIN TEST OUTPUT \w+\nA = 1\nB = 2\nEND", server.opening())
    assert "The tests failed with exit code 3." in result.stdout
    assert not Path((tmp_path / "where").read_text().strip()).exists()


def test_what_a_test_digs_up_is_withheld(review, server, repo, tmp_path, key):
    git(repo, "branch", "-m", "MARKER-branch")
    commit(repo, {}, "MARKER-subject\n\nMARKER-body")
    (tmp_path / "key").write_text(key)
    review("--test-command", f"git -C {repo} log --decorate; cat {tmp_path}/key")
    assert server.opening().count("[withheld]") >= 4
    assert "MARKER" not in server.opening()
    assert key not in server.opening()


def test_a_slow_and_noisy_command_is_stopped_and_shortened(review, server):
    result = review("--test-command", "seq 300000; sleep 60", "--timeout", 2)
    assert "The tests were stopped after 2 s." in result.stdout
    assert "(Only the end is shown.)" in server.opening()
    assert "\n300000\n" in server.opening()


def test_a_command_that_does_not_exist_is_bad_usage(review, server):
    result = review("--test-command", "./no-such-program")
    assert (result.exit_code, server.requests) == (2, [])


def test_a_script_that_ends_in_127_is_a_failing_test(review, repo):
    commit(repo, {"check.sh": "undefined_function\n"})
    assert "The tests failed with exit code 127." in review("--test-command", "sh check.sh").stdout
