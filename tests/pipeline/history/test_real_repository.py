"""The changes and marks of a real repository, against what `git log` says."""

import os

import pytest

from parsimony.git.repository import Repository
from pipeline.sources.history.config import HistorySpec
from pipeline.sources.history.source import History
from tests.support import git, real_repo_url

TIP = "499e6152e7b8"
CLAUDE_TRAILER = r"--grep=noreply@anthropic\.com|claude\[bot\]@users\.noreply|Generated with \[Claude Code\]"
CLAUDE_AUTHOR = r"--author=noreply@anthropic\.com|claude\[bot\]@users\.noreply"


def test_inspect_ai():
    repo = real_repo_url().format(owner="UKGovernmentBEIS", name="inspect_ai")
    if not os.path.isdir(repo) or not Repository(repo).find_commit(TIP):
        pytest.skip("there is no mirror of UKGovernmentBEIS/inspect_ai")

    def log(*arguments):
        return git(repo, "log", "--format=%H", "-i", "-E", *arguments).split()

    benchmark = History(HistorySpec(repo=repo, tip=TIP, languages=["python"])).benchmark()
    tools = {attempt.task_id: attempt.tool for attempt in benchmark.attempts()}
    assert f"Of {len(log('--first-parent', TIP)):,} changes" in benchmark.notes[0]
    assert set(tools) == set(log("--first-parent", TIP, "--", "*.py"))

    marked = {*log(CLAUDE_TRAILER, TIP), *log(CLAUDE_AUTHOR, TIP)}
    merges = set(log("--first-parent", "--merges", TIP))
    claudes = {
        commit for commit in tools if marked.intersection(log(f"{commit}^..{commit}") if commit in merges else [commit])
    }
    assert {commit for commit, tool in tools.items() if tool == "claude-code"} <= claudes
    assert {tools[commit] for commit in claudes} <= {"claude-code", "mixed"}
