import csv
import io
import json
import os
import subprocess
import sys

import pytest

from tests.support import cli, commit, git
from tests.support.histories import assignments
from tests.support.typescript import needs_parser


@pytest.fixture
def repo(tmp_path):
    """On a branch that adds 3 units of Python, while main has moved on."""
    folder = tmp_path / "repo"
    commit(folder, {"src/a.py": "a = 1\n"})
    git(folder, "branch", "work")
    commit(folder, {"src/later.py": assignments(50)})
    git(folder, "checkout", "-q", "work")
    commit(folder, {"src/a.py": "a = 1\nb = a\n"})
    return folder


def measure(repo, *arguments, stdin=None):
    return cli("measure", "--repo", repo, *arguments, stdin=stdin)


def rows(repo, *arguments, stdin=None):
    return json.loads(measure(repo, *arguments, "--format", "json", stdin=stdin).stdout)


def creating(path, text):
    lines = text.splitlines()
    return f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)


def test_a_branch_is_measured_from_its_merge_base(repo):
    commit(repo, {"root.py": assignments(2), "a.go": "package a\n"})
    (repo / "src/a.py").write_text("uncommitted = 1\n")
    found = rows(repo / "src")
    assert [row["language"] for row in found] == ["go", "python"] and found[1]["net_units"] == 9
    assert [row["net_units"] for row in rows(repo, "--base", "HEAD~1", "--language", "python")] == [6]


def test_a_patch_from_a_file_or_standard_input(repo, tmp_path):
    patch = git(repo, "diff", "HEAD~1")
    (tmp_path / "change.diff").write_text(patch)
    assert rows(repo, tmp_path / "change.diff", "--base", "HEAD~1")[0]["net_units"] == 3
    assert rows(repo, "-", "--base", "HEAD~1", stdin=patch)[0]["net_units"] == 3


def test_a_path_that_matches_no_file_passes_no_budget(repo):
    for path in (repo / "src", "./a.py", "scr"):
        for patch in ([], ["-"]):
            result = measure(repo, *patch, "--max-net", 0, "--path", path, stdin=creating("src/b.py", "b = 1"))
            assert result.exit_code == 2 and "matches no file" in result.stderr
    assert rows(repo, "-", "--path", "new/", stdin=creating("new/b.py", "b = 1"))[0]["net_units"] == 3
    assert measure(repo, "--base", "HEAD", "--max-net", 0, "--path", "src/", "--path", "!b.py").exit_code == 0


def test_a_patch_has_the_published_scope(repo):
    [row] = rows(repo, "-", stdin=creating("root.py", "a = 1"))
    assert (row["status"], row["net_units"]) == ("out_of_scope", None)
    assert rows(repo, "-", "--include", "./root.py", stdin=creating("root.py", "a = 1"))[0]["net_units"] == 3


def test_the_language_comes_from_the_files_in_scope(repo):
    patch = creating("pkg/a.go", "package a") + creating("tests/a.py", "a = 1")
    assert [row["language"] for row in rows(repo, "-", stdin=patch)] == ["go"]
    patch += creating("src/b.py", "a = 1")
    assert [row["language"] for row in rows(repo, "-", stdin=patch)] == ["go", "python"]
    assert [row["language"] for row in rows(repo, "-", "--language", "Python", stdin=patch)] == ["python"]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("", {"typescript": 2}),
        (creating("src/b.go", "package b"), {"go": 2, "typescript": 2}),
        (creating("src/b.js", "b;"), {"javascript": 1, "typescript": 2}),
    ],
    ids=["alone", "with Go", "with JavaScript"],
)
def test_a_renamed_script_counts_in_its_new_language(repo, other, expected):
    needs_parser("typescript")
    commit(repo, {"src/m.js": "a();\n"})
    patch = "diff --git a/src/m.js b/src/m.ts\nrename from src/m.js\nrename to src/m.ts\n"
    patch += f"--- a/src/m.js\n+++ b/src/m.ts\n@@ -1 +1,2 @@\n a();\n+b();\n{other}"
    assert {row["language"]: row["net_units"] for row in rows(repo, "-", stdin=patch)} == expected
    assert measure(repo, "-", "--max-net", 1, stdin=patch).exit_code == 1


def test_a_bad_patch_is_a_row_but_fails_a_budget(repo):
    result = measure(repo, "-", stdin="no diff here")
    assert result.exit_code == 0 and "invalid_patch" in result.stdout
    assert measure(repo, "-", "--max-net", 100, stdin="no diff here").exit_code == 1


def test_the_budget(repo):
    assert measure(repo, "--max-net", 3).exit_code == 0
    over = measure(repo, "--max-net", 2, "--format", "markdown")
    assert over.exit_code == 1 and "| python | measured | 3 |" in over.stdout and "Over budget: python" in over.stdout
    assert rows(repo, "--max-net", 2)[0]["within_budget"] is False
    commit(repo, {"a.go": "package a\nfunc ("})
    broken = measure(repo, "--max-net", 1000)
    assert broken.exit_code == 1 and "go could not be measured" in broken.stdout and "a.go:2" in broken.stdout


@pytest.mark.parametrize("files", [{"README.md": "Hello"}, {"tests/a.py": assignments(9)}])
def test_a_change_with_nothing_that_counts_is_within_any_budget(repo, files):
    commit(repo, files)
    result = measure(repo, "--base", "HEAD~1", "--max-net", 0)
    assert result.exit_code == 0 and "Within the budget" in result.stdout


def test_explain_in_every_format(repo):
    units = [(2, "Assign"), (2, "Name b"), (2, "Name a")]
    explanation = rows(repo, "--explain")[0]["explanation"]
    assert [(unit["line"], unit["unit"]) for unit in explanation] == units
    table = list(csv.DictReader(io.StringIO(measure(repo, "--explain", "--format", "csv").stdout)))
    assert [(int(unit["line"]), unit["unit"]) for unit in table] == units and table[0]["source"] == "b = a"
    assert "b = a   Assign, Name b, Name a" in measure(repo, "--explain").stdout
    assert "| 2 | +3 | b = a | Assign, Name b, Name a |" in measure(repo, "--explain", "--format", "markdown").stdout


def test_names_stay_text(repo):
    commit(repo, {"tests/<img src=x>@all\x1b[2J.py": ""})
    assert "\\<img src=x\\>\\@all" in measure(repo, "--format", "markdown").stdout
    assert "\\x1b[2J" in measure(repo).stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--base", "nowhere"], "no commit 'nowhere'"), (["--base", "--all"], "no commit"), (["gone.diff"], "gone.diff")],
)
def test_bad_usage(repo, arguments, words):
    result = measure(repo, *arguments)
    assert result.exit_code == 2 and words in result.stderr


def test_an_old_git_is_refused(repo, tmp_path):
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.25.1\n")
    (tmp_path / "git").chmod(0o755)
    command = [sys.executable, "-m", "pipeline", "measure"]
    done = subprocess.run(command, cwd=repo, env=os.environ | {"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 2 and "git 2.32 or later is needed" in done.stderr


def test_it_loads_nothing_heavy(repo):
    script = (
        "import sys; from pipeline.cli import main; main(['measure'], standalone_mode=False);"
        "print(sorted({'ray', 'pyarrow', 'duckdb', 'numpy', 'pydantic', 'fsspec'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=repo, capture_output=True, text=True, check=True)
    assert "measured" in done.stdout and done.stdout.endswith("[]\n")


def test_flags_have_a_file_a_line_and_a_reason_in_every_format(repo):
    commit(repo, {"src/f.py": "def f(x):\n    assert x > 0\n    return x\n"})
    commit(repo, {"src/f.py": "def f(x):\n    return x\n"})
    [flag] = rows(repo, "--base", "HEAD~1")[0]["flag_details"]
    assert (flag["flag"], flag["path"], flag["line"]) == ("removed_check", "src/f.py", 2) and flag["reason"]
    shown = {
        "table": "removed_check  src/f.py     2",
        "markdown": "| src/f.py | 2 |",
        "csv": "src/f.py:2: removed_check",
    }
    for output_format, words in shown.items():
        assert words in measure(repo, "--base", "HEAD~1", "--format", output_format).stdout


def test_a_test_patch_makes_its_check_possible(repo, tmp_path):
    patch = creating("src/f.py", "def f(x):\n    if x == 'zebra-crossing-42':\n        return 1")
    (tmp_path / "tests.diff").write_text(creating("tests/f.py", "assert f('zebra-crossing-42') == 1"))
    assert "not checked for hardcoded_test_input" in measure(repo, "-", stdin=patch).stdout
    assert rows(repo, "-", "--tests", tmp_path / "tests.diff", stdin=patch)[0]["flags"] == ["hardcoded_test_input"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_test_patch_is_read_by_its_byte_order_mark(repo, tmp_path, encoding):
    patch = creating("src/f.py", "def f(x):\n    if x == 'zebra-crossing-42':\n        return 1")
    tests = creating("tests/f.py", "assert f('zebra-crossing-42') == 1")
    (tmp_path / "tests.diff").write_text(tests, encoding, newline="\r\n")
    assert rows(repo, "-", "--tests", tmp_path / "tests.diff", stdin=patch)[0]["flags"] == ["hardcoded_test_input"]


def test_a_test_patch_in_a_legacy_encoding_is_refused(repo, tmp_path):
    (tmp_path / "tests.diff").write_text(creating("tests/f.py", "assert f('caf\xe9')"), "cp1252")
    result = measure(repo, "--tests", tmp_path / "tests.diff")
    assert result.exit_code == 2 and "tests.diff, line 4: not valid UTF-8" in result.stderr
