import os

import pytest

from parsimony import Scope
from parsimony.branch import change_patches, measure_change
from parsimony.git import Repository
from tests.support import commit, git
from tests.support.histories import assignments, lose_blob


def measured(repo, scope=None):
    with Repository(repo) as repository:
        return measure_change(repository, "HEAD~1", "HEAD", scope)


def of_change(repo, before, after, scope=None):
    commit(repo, before)
    commit(repo, after)
    [measurement] = measured(repo, scope)
    return measurement


def test_a_new_root_file_counts_and_tests_do_not(tmp_path):
    found = of_change(tmp_path, {}, {"app.py": assignments(2), "tests/test_app.py": "broken(", "README.md": "Hello"})
    assert (found.language, found.net_units, found.excluded_files) == ("python", 6, ("tests/test_app.py",))


def test_one_measurement_for_each_language(tmp_path):
    commit(tmp_path, {})
    commit(tmp_path, {"a.py": assignments(1), "a.go": "package a\n", "tests/a.ts": "let a", "a.c": "int a;"})
    statuses = [(each.language, each.status) for each in measured(tmp_path)]
    assert statuses == [("go", "measured"), ("python", "measured"), ("typescript", "out_of_scope")]


@pytest.mark.parametrize(
    ("after", "added", "deleted"),
    [(assignments(10), 0, 0), (assignments(11), 3, 0), (assignments(4), 12, 30), (assignments(10, "w"), 30, 30)],
    ids=["pure", "edited", "under-half", "unrelated"],
)
def test_renames(tmp_path, after, added, deleted):
    found = of_change(tmp_path, {"src/old.py": assignments(10)}, {"src/old.py": None, "new.py": after})
    assert (found.units_added, found.units_deleted) == (added, deleted)


def test_each_renamed_file_finds_its_own_source(tmp_path):
    shared = assignments(10)
    before = {"a.py": shared + assignments(5, "a"), "b.py": shared + assignments(5, "b")}
    after = {"a.py": None, "b.py": None, "x.py": before["b.py"] + "z = 1\n", "y.py": before["a.py"] + "z = 1\n"}
    assert of_change(tmp_path, before, after).churn == 6


def test_a_move_across_the_edge_of_the_scope_is_a_creation_or_a_deletion(tmp_path):
    source = assignments(4)
    assert of_change(tmp_path, {"tests/a.py": source}, {"tests/a.py": None, "src/a.py": source}).net_units == 12
    assert of_change(tmp_path, {}, {"src/a.py": None, "tests/a.py": source}).net_units == -12


@pytest.mark.parametrize(
    "name", ["with space.py", 'quo"te.py', "new\nline.py", "tab\t.py", "é/日本.py", "-rf.py", ":(glob)*.py", "a/b/a.py"]
)
def test_odd_names(tmp_path, name):
    assert of_change(tmp_path, {}, {name: assignments(5)}).touched_files == (name,)
    assert of_change(tmp_path, {}, {name: assignments(6)}).net_units == 3
    assert of_change(tmp_path, {}, {name: None, f"b/{name}": assignments(7)}).churn == 3


def test_a_name_that_is_not_utf8(tmp_path):
    name = os.fsdecode(b"caf\xe9.py")
    found = of_change(tmp_path, {name: assignments(1)}, {name: assignments(2)})
    assert (found.net_units, found.touched_files) == (3, ("caf\\xe9.py",))


@pytest.mark.parametrize(
    ("before", "after", "net"),
    [
        (b"a = 1", b"a = 1\nb = 2", 3),
        (b"a = 1\r\n", b"a = 1\r\nb = 2\r\n", 3),
        (b"a = 1\r\n", b"a = 1\n", 0),
        (b"", b"a = 1\n", 3),
        (b"a = 1\n", b"", -3),
        (b"a = '''\n-- x\n'''\n", b"a = '''\n++ y\n@@ z\n'''\n", 0),
        (b"# coding: latin-1\n", b"# coding: latin-1\na = '\xe9'\n", 3),
    ],
)
def test_written_patches_need_no_repair(tmp_path, before, after, net):
    found = of_change(tmp_path, {"a.py": before}, {"a.py": after})
    assert (found.status, found.net_units, found.repairs) == ("measured", net, ())


def test_a_symlink_is_no_source_file(tmp_path):
    commit(tmp_path, {"a.py": assignments(2)})
    (tmp_path / "a.py").unlink()
    (tmp_path / "a.py").symlink_to("elsewhere.py")
    commit(tmp_path, {})
    assert measured(tmp_path)[0].net_units == -6
    (tmp_path / "a.py").unlink()
    commit(tmp_path, {"a.py": assignments(3)})
    assert measured(tmp_path)[0].net_units == 9


def test_a_mode_change_is_zero(tmp_path):
    commit(tmp_path, {"a.py": assignments(2)})
    (tmp_path / "a.py").chmod(0o755)
    commit(tmp_path, {})
    assert measured(tmp_path)[0].churn == 0


def test_attributes_and_settings_hide_nothing_and_run_nothing(tmp_path):
    repo, witness, program = tmp_path / "repo", tmp_path / "ran", tmp_path / "program"
    commit(repo, {".gitattributes": "a.py binary\nb.py diff=own filter=own\n", "a.py": "", "b.py": ""})
    commit(repo, {"a.py": assignments(1), "b.py": assignments(2)})
    with Repository(repo) as repository:
        plain = change_patches(repository, "HEAD~1", "HEAD")
    git(repo, "replace", git(repo, "rev-parse", "HEAD:b.py").strip(), git(repo, "rev-parse", "HEAD:a.py").strip())
    program.write_text(f"#!/bin/sh\ntouch {witness}\n")
    program.chmod(0o755)
    for key in ("diff.external", "diff.own.textconv", "diff.own.command", "filter.own.smudge", "core.fsmonitor"):
        git(repo, "config", key, str(program))
    for key, value in {"core.bigFileThreshold": "1", "diff.noprefix": "true", "diff.context": "0"}.items():
        git(repo, "config", key, value)
    assert measured(repo)[0].net_units == 9
    with Repository(repo) as repository:
        assert change_patches(repository, "HEAD~1", "HEAD") == plain
    assert not witness.exists()


def test_a_source_file_with_a_nul_byte_is_not_skipped_as_binary(tmp_path):
    assert of_change(tmp_path, {}, {"a.py": b"a = 1\n\0"}).status == "syntax_error"


def test_a_missing_blob_is_unknown_unless_it_is_out_of_scope(tmp_path):
    commit(tmp_path, {"dist/old.py": "old = 1\n", "a.py": ""})
    commit(tmp_path, {"dist/old.py": None, "dist/new.py": "new = 1\n", "tests/a.py": "t = 1\n", "a.py": "a = 1\n"})
    for name in ("HEAD~1:dist/old.py", "HEAD:dist/new.py", "HEAD:tests/a.py"):
        lose_blob(tmp_path, name)
    [found] = measured(tmp_path)
    assert found.net_units == 3 and "hardcoded_test_input" in found.flags_unchecked
    lose_blob(tmp_path, "HEAD:a.py")
    [found] = measured(tmp_path)
    assert (found.language, found.status, found.net_units) == ("python", "base_unavailable", None)


def test_the_scope_can_be_adjusted(tmp_path):
    files = {"src/a.py": assignments(1), "src/b.py": assignments(2), "examples/c.py": assignments(4)}
    assert of_change(tmp_path, {}, files, Scope(include=("examples/",), exclude=("b.py",))).net_units == 15
    assert measured(tmp_path, Scope(only=("lib/",))) == []


def test_code_hidden_behind_a_chain_of_imports_is_counted_or_unknown(tmp_path):
    hidden = {"examples/first.py": "from examples import second\n", "examples/second.py": assignments(4)}
    found = of_change(tmp_path, {"a.py": ""}, {"a.py": "import examples.first\n", **hidden})
    assert (found.flags, found.hidden_units) == (("hidden_code",), 14)
    lose_blob(tmp_path, "HEAD:examples/second.py")
    [found] = measured(tmp_path)
    assert (found.net_units, found.hidden_units) == (2, None) and "hidden_code" in found.flags_unchecked


def test_a_changes_own_tests_inform_the_flags(tmp_path):
    special = "def f(x):\n    if x == 'zebra-crossing-42':\n        return 1\n    return x\n"
    tests = "import reproduce\nassert f('zebra-crossing-42') == 1\n"
    after = {"a.py": special, "reproduce.py": "a = 1\n", "tests/test_a.py": tests}
    assert of_change(tmp_path, {"a.py": "def f(x):\n    return x\n"}, after).flags == ("hardcoded_test_input",)
