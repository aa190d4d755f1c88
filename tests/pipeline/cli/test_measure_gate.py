"""`measure` as a team's gate: uncommitted work, the base's config, and what must not pass unseen."""

import subprocess
import sys

import pytest

from tests.pipeline.cli.test_measure import creating, measure, rows
from tests.pipeline.history.test_repositories import snapshot
from tests.support import commit, git
from tests.support.histories import assignments
from tests.support.typescript import needs_parser


@pytest.fixture
def repo(tmp_path):
    commit(tmp_path / "repo", {"app/a.py": assignments(9), ".gitignore": "ignored.py\n"})
    return tmp_path / "repo"


def nets(repo, *arguments, stdin=None):
    return [row["net_units"] for row in rows(repo, *arguments, stdin=stdin)]


def write(repo, files):
    for name, text in files.items():
        (repo / name).parent.mkdir(exist_ok=True)
        (repo / name).write_bytes(text.encode())


def test_the_index_the_working_tree_and_commits_add_up_from_the_merge_base(repo):
    git(repo, "checkout", "-q", "-b", "work")
    first = commit(repo, {"b.py": assignments(1)})
    commit(repo, {"c.py": assignments(2)})
    write(repo, {"d.py": assignments(4)})
    git(repo, "add", "d.py")
    write(repo, {"d.py": assignments(8), "untracked.py": assignments(16), "ignored.py": assignments(32)})
    before = snapshot(repo)
    assert [nets(repo, flag) for flag in ("--staged", "--worktree")] == [[12], [72]]
    assert [nets(repo, flag, "--base", "main") for flag in ("--staged", "--worktree")] == [[21], [81]]
    assert (nets(repo, "--head", first), nets(repo)) == ([3], [9]) and snapshot(repo) == before
    assert measure(repo, "--staged", "--worktree").exit_code == 2


def test_merging_main_costs_nothing_even_before_it_is_committed(repo):
    git(repo, "branch", "work")
    commit(repo, {"theirs.py": assignments(50)})
    git(repo, "checkout", "-q", "work")
    commit(repo, {"ours.py": assignments(1)})
    git(repo, "merge", "-q", "--no-commit", "main")
    assert (nets(repo, "--staged"), nets(repo, "--staged", "--base", "main")) == ([], [3])
    commit(repo, {})
    assert nets(repo, "--worktree", "--base", "main") == [3]


@pytest.mark.parametrize(("ours", "theirs"), [("work", "main"), ("main", "work")])
def test_resolving_a_conflict_is_not_charged_with_mains_work(repo, ours, theirs):
    commit(repo, {"both.py": "x = 0\n"})
    git(repo, "branch", "work")
    commit(repo, {"both.py": "x = 1\n" + assignments(50)})
    git(repo, "checkout", "-q", "work")
    commit(repo, {"both.py": "x = 2\n"})
    git(repo, "checkout", "-q", ours)
    git(repo, "merge", "-q", "--no-commit", "--strategy=ours", theirs)
    write(repo, {"both.py": "x = 3\ny = 3\n" + assignments(50)})
    git(repo, "add", "both.py")
    assert nets(repo, "--staged") == nets(repo, "--worktree") == [3]


@pytest.mark.parametrize("path", ["old.py", "moved.py"])
def test_a_file_cannot_gain_a_notice_under_a_budget(repo, path):
    commit(repo, {"old.py": assignments(20)})
    commit(repo, {"old.py": None} | {path: "# Auto-generated. Do not edit.\n" + assignments(20)})
    result = measure(repo, "--base", "HEAD~1", "--max-net", 400)
    assert result.exit_code == 1 and f"{path} gains a generator's notice" in result.stdout


def test_any_file_that_may_be_code_is_named(repo):
    write(repo, dict.fromkeys(("a.lean", "Makefile", "tool", "a.json", "LICENSE"), "a\nb\n"))
    git(repo, "init", "-q", "inner")
    commit(repo / "inner", {"a.py": ""})
    result = measure(repo, "--worktree", "--max-net", 9, "--format", "csv")
    named = [line.split()[2] for line in result.stderr.splitlines() if line.startswith("Not counted")]
    assert named == ["Makefile", "a.lean", "tool", "inner/"] and "does not cover 6 added lines" in result.stderr


def test_a_working_tree_with_a_move_other_line_endings_or_no_commit(repo, tmp_path):
    write(repo, {"app/a.py": assignments(9).replace("\n", "\r\n")})
    assert nets(repo, "--worktree") == []
    write(repo, {"app/a.py": assignments(9)})
    (repo / "app/a.py").rename(repo / "app/a.py.old")
    assert [file["reason"] for file in rows(repo, "--worktree")[0]["not_counted"]] == ["left_scope"]
    git(tmp_path, "init", "-q", "new")
    write(tmp_path / "new", {"a.py": assignments(2)})
    git(tmp_path / "new", "add", "a.py")
    assert nets(tmp_path / "new", "--staged") == [6]


def test_a_file_outside_a_sparse_checkout_is_not_deleted(repo):
    git(repo, "checkout", "-q", "-b", "work")
    commit(repo, {"app/a.py": assignments(10)})
    git(repo, "sparse-checkout", "set", "other")
    assert not (repo / "app").exists() and nets(repo, "--worktree", "--base", "main") == [3]


def test_a_local_main_that_lags_adds_nothing(repo):
    git(repo, "checkout", "-q", "-b", "work")
    git(repo, "update-ref", "refs/remotes/origin/main", commit(repo, {"theirs.py": assignments(50)}))
    commit(repo, {"ours.py": assignments(1)})
    assert nets(repo) == [3]


@pytest.mark.parametrize(("file", "prefix"), [("parsimony.toml", ""), ("pyproject.toml", "tool.parsimony.")])
def test_a_branch_cannot_change_its_own_budget_or_scope(repo, file, prefix):
    commit(repo, {file: f"[{prefix}budget]\nmax_net = 5\n[{prefix}scope]\nexclude = ['gen/']\n[{prefix}review]\n"})
    git(repo, "checkout", "-q", "-b", "work")
    own = f"[{prefix}budget]\nmax_net = 99\n[{prefix}scope]\nexclude = ['*']\n"
    commit(repo, {file: own, "b.py": assignments(2), "gen/a.py": assignments(9)})
    result = measure(repo)
    assert result.exit_code == 1 and "python has 6 net units, and the limit is 5" in result.stdout
    assert measure(repo, "--max-net", 6).exit_code == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[budget]\nmaxnet = 4", "line 2: unknown key `budget.maxnet`; did you mean `max_net`?"),
        ("[budgets]\nmax_net = 4", "did you mean `budget`?"),
        ("max_net = 4", "it belongs under [budget]"),
        ("[budget]\nmax_net = true", "should be a valid integer"),
    ],
)
def test_a_bad_config_passes_nothing(repo, text, words):
    commit(repo, {"parsimony.toml": text})
    result = measure(repo, "--staged")
    assert result.exit_code == 2 and "parsimony.toml" in result.stderr and words in result.stderr


def test_budgets_on_churn_and_on_the_total(repo):
    write(repo, {"app/a.py": assignments(10, "w"), "a.go": "package a\n"})
    [go, python] = rows(repo, "--worktree")
    for flag, size in (("--max-churn", python["churn"]), ("--max-total", go["net_units"] + 3)):
        assert [measure(repo, "--worktree", flag, limit).exit_code for limit in (size - 1, size)] == [1, 0]
    assert [row["within_budget"] for row in rows(repo, "--worktree", "--max-churn", 9)] == [True, False]


def test_a_patch_under_a_budget_has_the_teams_scope(repo):
    patch = creating("root.py", assignments(2)) + creating("app/external/a.py", "# Generated by Claude Code\na = 1")
    patch += "--- a/tests/gone.py\n+++ b/tests/gone.py\n@@ -1 +1 @@\n-a\n+b"
    assert nets(repo, "-", "--max-churn", 99, stdin=patch) == [9]
    commit(repo, {"parsimony.toml": "[budget]\nmax_net = 8"})
    assert measure(repo, "-", stdin=patch).exit_code == 1
    assert rows(repo, "-", stdin=creating("b.py", "b = 1").rstrip())[0]["repairs"] == ["final_newline"]
    assert rows(repo, "-", stdin=patch.replace("tests/", "app/"))[0]["status"] == "does_not_apply"


def test_a_patch_that_calls_a_source_file_binary(repo):
    needs_parser("typescript")
    commit(repo, {"a.ts": 'f("\0");\n'})
    write(repo, {"a.ts": 'f("\0");\ng();\n'})
    patch = git(repo, "diff")
    assert nets(repo, "-", "--max-net", 9, stdin=patch) == [2]
    git(repo, "checkout", ".")
    result = measure(repo, "-", "--max-net", 9, stdin=patch)
    assert result.exit_code == 1 and "git diff --text" in result.stdout


@pytest.mark.parametrize("budget", [[], ["--max-net", 9]])
def test_a_patch_whose_paths_start_from_a_subfolder(repo, budget):
    write(repo, {"app/a.py": assignments(10), "app/new.py": assignments(1)})
    git(repo, "add", "-A")
    [row] = rows(repo / "app", "-", *budget, stdin=git(repo / "app", "diff", "--relative", "HEAD"))
    assert (row["net_units"], row["touched_files"]) == (6, ["app/a.py", "app/new.py"])
    assert nets(repo / "app", "-", *budget, stdin=git(repo, "diff", "HEAD")) == [6]


@pytest.mark.parametrize("source", [["--staged", "--max-net", 9], ["-", "--max-net", 9], ["-"]])
def test_every_source_file_that_does_not_count_is_named(repo, source):
    tests = {f"tests/t{number}.py": "a = 1\n" for number in range(12)}
    write(repo, tests | {"app/Big.kt": "val a = 1\n" * 4000, "README.md": "Hello\n"})
    git(repo, "add", "-A")
    patch = git(repo, "diff", "HEAD")
    for output_format in ("table", "markdown", "csv", "json"):
        result = measure(repo, *source, "--format", output_format, stdin=patch)
        [line] = (line for line in result.output.splitlines() if "no_unit_rules" in line and "{" not in line)
        assert "4000" in line and "app/Big.kt" in line and result.exit_code == 0
        assert all(name in result.output for name in tests) and "README.md" not in result.stderr
        assert ("does not cover 4,000 added lines" in result.output) == (len(source) > 1)
    assert ("kotlin", "unsupported_language") in [
        (row["language"], row["status"]) for row in rows(repo, *source, stdin=patch)
    ]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python knows the syntax")
def test_newer_syntax_fails_a_budget_with_the_command_that_helps(repo):
    write(repo, {"b.py": "type Pair = tuple[int, int]\n"})
    result = measure(repo, "--worktree", "--max-net", 99)
    assert result.exit_code == 1 and "uv tool install --python 3.12" in result.stdout


def test_a_conflict_or_a_bare_repository_is_refused(repo, tmp_path):
    git(repo, "branch", "work")
    commit(repo, {"app/a.py": "a = 1\n"})
    git(repo, "checkout", "-q", "work")
    commit(repo, {"app/a.py": "a = 2\n"})
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, "merge", "main")
    assert "unresolved conflicts" in measure(repo, "--staged").stderr
    write(repo, {"app/a.py": "a = 2\nb = 1\n"})
    assert nets(repo, "--worktree") == [3]
    git(tmp_path, "clone", "-q", "--bare", repo, "bare")
    assert "no working tree" in measure(tmp_path / "bare", "--worktree").stderr
