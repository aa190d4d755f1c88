"""Reading, repairing and applying patches."""

import dataclasses
import hashlib
import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import parsimony
from parsimony.measuring import prepare
from tests.support import commit, git, real_data
from tests.support.patching import PATH, as_bytes, diff, measure_files, measure_patch
from tests.support.typescript import needs_parser

BASE = "a\nb\nc\nd\ne\nf\ng\n"
CHANGED = BASE.replace("d", "D")
HEADER = f"--- a/{PATH}\n+++ b/{PATH}\n"
GIT = f"diff --git a/{PATH} b/{PATH}\n"
HUNK = "@@ -3,3 +3,3 @@\n c\n-d\n+D\n e\n"
BODY = HUNK.partition("\n")[2]
NEW = "diff --git a/shop/n.py b/shop/n.py\nnew file mode 100644\n"
NEW_HEADER = "--- /dev/null\n+++ b/shop/n.py\n"
MODE = GIT + "old mode 100644\nnew mode 100755\n"


def rename(old, new):
    return f"diff --git a/{old} b/{new}\nsimilarity index 100%\nrename from {old}\nrename to {new}\n"


def applied(patch, base):
    """Each in-scope file's new text, and the repairs."""
    found = measure_patch(patch, base)
    assert found.status in ("measured", "syntax_error"), found.detail
    changes = prepare(patch).changes(lambda path: as_bytes(base.get(path)))
    return {change.path: change.after.decode() for change in changes}, [
        repair for repair in found.repairs if repair != "unparsed_syntax"
    ]


@pytest.mark.parametrize(
    "patch",
    [
        HEADER + HUNK,
        GIT + "index 1234567..89abcde 100644\n" + HEADER + HUNK,
        GIT + "old mode 100644\nnew mode 100755\n" + HEADER + HUNK,
        GIT + HUNK,
        f"--- i/{PATH}\n+++ w/{PATH}\n" + HUNK,
        f"--- {PATH}\n+++ {PATH}\n" + HUNK,
        f"--- ./{PATH}\n+++ ./{PATH}\n" + HUNK,
        f"--- a/{PATH}\n+++ a/{PATH}\n" + HUNK,
        f"--- a/{PATH}\t2024-01-02 10:00:00\n+++ b/{PATH}\t2024-01-02 10:00:01\n" + HUNK,
        f"--- a/{PATH} 2024-01-02 10:00:00.000 +0100\n+++ b/{PATH}    Tue Jan  2 10:00:01 2024\n" + HUNK,
        GIT + HEADER + "\n" + HUNK,
        HEADER.replace("\n", "\r\n") + HUNK,
        "\ufeff" + HEADER + HUNK,
        HEADER + "@@ -4 +4 @@ def f():\n-d\n+D\n",
        HEADER + "@@ -4 +3,0 @@\n-d\n@@ -4,0 +4 @@\n+D\n",
        HEADER + HUNK + "\n\n",
        "The fix:\n- one line\n\n```diff\n" + HEADER + HUNK + "```\n\n- that is all",
        "From 1234 Mon Sep 17\nSubject: x\n\n---\n 1 file changed\n\n" + GIT + HEADER + HUNK + "-- \n2.43.0\n\n",
        "--- a/tests/t.py\n+++ b/tests/t.py\n@@ broken @@\n+x\n" + HEADER + HUNK,
        HEADER + HUNK + "--- a/tests/t.py\n+++ b/tests/t.py\n@@ -1,9 +1,2 @@\n+x",
        "diff --git a/tests/t.py b/tests/t.py\nnew file mode 100644\n" + HEADER + HUNK,
    ],
)
def test_forms_that_need_no_repair(patch):
    assert applied(patch, {PATH: BASE}) == ({PATH: CHANGED}, [])


@pytest.mark.parametrize(
    ("repairs", "hunks", "before", "after"),
    [
        ("final_newline", HUNK[:-1], BASE, CHANGED),
        ("offset", HUNK, "z\n" + BASE, "z\n" + CHANGED),
        ("offset", HUNK.replace("-3,3", "-900,3"), BASE, CHANGED),
        ("offset", "@@ -2 +2 @@\n-a\n+A\n", "a\nb\na\n", "a\nb\nA\n"),
        ("offset", "@@ -2 +2 @@\n-a\n+A\n", "a\nb\nb\na\n", "A\nb\nb\na\n"),
        ("offset", "@@ -1 +1 @@\n-b\n+B\n@@ -2 +2 @@\n-a\n+A\n", "a\na\nb\nc\na\n", "a\na\nB\nc\nA\n"),
        ("offset", "@@ -1 +1 @@\n-b\n+B\n@@ -3 +3 @@\n-a\n+A\n", "z\nb\na\na\n", "z\nB\na\nA\n"),
        ("blank_context", "@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n", "a\n\nb\n", "a\n\nB\n"),
        ("blank_context", "@@ -1,2 +1,2 @@\n-a\n+A\n\n\n", "a\n\nb\n", "A\n\nb\n"),
        ("short_context", "@@ -3,5 +3,5 @@\n c\n-d\n+D\n e\n", BASE, CHANGED),
        ("recount", "@@ -3,5 +3,4 @@\n c\n-d\n+D\n e\n", BASE, CHANGED),
        ("recount", "@@ -3 +3 @@\n c\n-d\n+D\n e\n```\nDone:\n- one line\n", BASE, CHANGED),
        ("recount", "@@ -3 +3 @@\n c\n-d\n+D\n e\n\nDone:\n- one line\n", BASE, CHANGED),
        ("recount", "@@ -3 +3 @@\n c\n-d\n+D\n e\n", BASE, CHANGED),
        ("recount", "@@ -1,2 +1,2 @@\n-a\n+A\n" + HUNK, BASE, CHANGED.replace("a", "A")),
        ("line_endings", "@@ -1,2 +1,2 @@\n a\n-b\n+B\n", "a\r\nb\r\n", "a\r\nB\n"),
        ("line_endings", "@@ -1,2 +1,2 @@\r\n a\r\n-b\r\n+B\r\n", "a\nb\n", "a\nB\r\n"),
        ("fuzz", "@@ -1,7 +1,7 @@\n x\n x\n x\n-d\n+D\n e\n f\n g\n", BASE, CHANGED),
        ("fuzz", "@@ -1,6 +1,6 @@\n a\n x\n x\n x\n x\n-f\n+F\n", BASE, BASE.replace("f", "F")),
        ("hunk_order", HUNK + "@@ -1 +1 @@\n-a\n+A\n", BASE, CHANGED.replace("a", "A")),
        ("hunk_order", "@@ -2,0 +4 @@\n+y\n@@ -1,0 +2 @@\n+x\n", "a\nb\n", "a\nx\nb\ny\n"),
        ("offset", "@@ -9 +9 @@\n-a\n+A\n" + HUNK, BASE, CHANGED.replace("a", "A")),
        (
            "tab_context",
            "@@ -1,4 +1,4 @@\n if a:\n\tb\n-\tc\n+\tC\n\td\n\tprose\n",
            "if a:\n\tb\n\tc\n\td\n",
            "if a:\n\tb\n\tC\n\td\n",
        ),
        ("", HUNK + "\tmodified: cart.py\n", BASE, CHANGED),
        ("trailing_text", HUNK + "\n- one line\nthat wraps\n- another\n", BASE, CHANGED),
        ("blank_context recount", "@@ -1 +1 @@\n-a\n+A\n\n-b\n", "a\n\nb\n", "A\n\n"),
        ("fuzz offset", "@@ -1,3 +1,3 @@\n x\n-d\n+D\n e\n", BASE, CHANGED),
        ("repeated_file", "@@ -4 +4 @@\n-d\n+x\n" + HEADER + "@@ -4 +4 @@\n-x\n+D\n", BASE, CHANGED),
        ("implicit_new_file", "@@ -0,0 +1 @@\n+a\n", None, "a\n"),
        ("", "@@ -1 +1,2 @@\n-a\n\\ No newline at end of file\n+a\n+b\n\\ No newline at end of file\n", "a", "a\nb"),
        ("", "@@ -1,0 +2 @@\n+b\n", "a", "a\nb\n"),
        ("", "@@ -1 +1 @@\n-a\f\rb\u2028\n+c\n", "a\f\rb\u2028\n", "c\n"),
        ("", "@@ -1 +1 @@\n--- old\n+++ new\n@@ -2 +2 @@\n-a\n+b\n", "-- old\na\n", "++ new\nb\n"),
        ("", "@@ -1,2 +1 @@\n a\n-- \nThat is all.\n", "a\n- \n", "a\n"),
    ],
)
def test_repairs_and_corners(repairs, hunks, before, after):
    assert applied(HEADER + hunks, {PATH: before}) == ({PATH: after}, repairs.split())


@pytest.mark.parametrize(("old", "new"), [(PATH + ".orig", PATH), (PATH, PATH + ".new")])
def test_backup_names(old, new):
    assert applied(f"--- {old}\n+++ {new}\n{HUNK}", {PATH: BASE}) == ({PATH: CHANGED}, ["backup_name"])


def test_a_list_after_a_hunk_is_prose_if_it_breaks_the_syntax():
    found = measure_patch(HEADER + "@@ -1 +1 @@\n-a\n+A\n\n+ It's in capitals now.\n", {PATH: "a\n\nb\n"})
    assert (found.status, found.churn, found.repairs) == ("measured", 2, ("trailing_text",))


TREE = {PATH: BASE * 3, "shop/gone.py": "x = 1\n", "setup.py": "a\n", "shop/end.py": "a\nb"}
NEW_TREE = {
    PATH: "z\n" + CHANGED + BASE + BASE[2:],
    "shop/new.py": "y\n",
    "try.py": "z\n",
    "setup.py": "b\n",
    "shop/end.py": "c\nb",
}


@pytest.mark.parametrize(
    ("command", "repair"),
    [
        ("diff -ruN old new", "long_prefix"),
        ("diff -rcN old new", "context_diff"),
        ("diff -rN -C0 old new", "context_diff"),
        ("git diff --no-index old new", "long_prefix"),
        ("git diff --no-index --no-prefix old new", "long_prefix"),
    ],
)
def test_a_diff_of_two_folders_measures_as_a_clean_one(tmp_path, command, repair):
    for folder, files in (("old", TREE), ("new", NEW_TREE)):
        (tmp_path / folder / "shop").mkdir(parents=True)
        for path, text in files.items():
            (tmp_path / folder / path).write_text(text)
    found = measure_patch(subprocess.run(command.split(), cwd=tmp_path, capture_output=True, check=False).stdout, TREE)
    assert found.files == measure_files(TREE, NEW_TREE | {"shop/gone.py": None}).files, found.detail
    assert repair in found.repairs


def test_a_long_prefix_is_kept_if_the_base_has_that_folder():
    assert applied(f"--- shop.orig/cart.py\n+++ {PATH}\n{HUNK}", {PATH: BASE}) == ({PATH: CHANGED}, ["backup_name"])


@pytest.mark.parametrize(
    "paths",
    [
        "- tests/a.py p/b.py",
        "- try.py p/b.py",
        "- p/b.py tests/a.py",
        "p/a.py p/a.py tests/a.py",
        "p/a.py tests/a.py p/b.py",
        "p/a.py tests/a.py -",
        "tests/a.py p/a.py p/a.py",
        "cart.py - cart.py",
    ],
)
def test_a_series_measures_as_its_squashed_diff(tmp_path, paths):
    """One file goes through the paths and grows at each. `-` stands for none."""
    steps = [{} if path == "-" else {path: BASE * 9 + "x\n" * number} for number, path in enumerate(paths.split())]
    for number, files in enumerate(steps):
        commit(tmp_path, dict.fromkeys(steps[number - 1] if number else ()) | files)
    series = measure_patch(git(tmp_path, "format-patch", "-M", "--stdout", "HEAD~2"), steps[0])
    squashed = measure_patch(git(tmp_path, "diff", "-M", "HEAD~2"), steps[0])
    assert (series.status, series.net_units, series.churn) == (squashed.status, squashed.net_units, squashed.churn)


def test_a_symlink_that_becomes_a_file_is_a_new_file():
    gone = f"{GIT}deleted file mode 120000\n--- a/{PATH}\n+++ /dev/null\n@@ -1 +0,0 @@\n-other.py\n"
    assert measure_patch(gone.encode() + diff(None, BASE), {PATH: "other.py"}).net_units == 7


@pytest.mark.parametrize(("length", "status"), [(32_767, "invalid_patch"), (5_000, "invalid_patch"), (-12, "measured")])
def test_a_patch_that_is_cut_off_has_no_figures(length, status):
    assert measure_patch(diff(None, "é_name\n" * 5_000).decode()[:length], {}).status == status


def test_a_one_letter_folder_is_kept_if_the_base_has_it():
    assert applied("--- x/y.py\n+++ x/y.py\n" + HUNK, {"x/y.py": BASE, "y.py": BASE}) == ({"x/y.py": CHANGED}, [])


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (HEADER + "@@ -3,3 +3,3 @@\n c\n-D\n+d\n e\n", "fits nowhere"),
        (HEADER + "@@ -1,7 +1,7 @@\n a\n x\n x\n x\n x\n x\n-g\n+G\n", "fits nowhere"),
        (HEADER + "@@ -1,2 +1,3 @@\n x\n+new\n y\n", "fits nowhere"),
        (HEADER + HUNK + "@@ -2,2 +2,2 @@\n-b\n+B\n c\n", "line 8 of the patch"),
        (HEADER + "@@ ... @@\n-d\n+D\n", "line 3 of the patch is not a readable"),
        (HEADER + "@@ -1,4 +1,4 @@\n a\nb\n-c\n+C\n", "line 6 of the patch follows a hunk that was cut short"),
        (f"--- /dev/null\n+++ b/{PATH}\n@@ -0,0 +1 @@\n+a\n", "it exists"),
        (f"--- a/{PATH}\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "leave text"),
        (HEADER + HUNK[:-1].replace("+D", "+(") + "\n" + HEADER.replace("cart", "gone") + HUNK, "does not have it"),
    ],
)
def test_patches_that_do_not_apply(patch, cause):
    found = measure_patch(patch, {PATH: BASE})
    assert (found.status, found.repairs, found.net_units) == ("does_not_apply", (), None)
    assert found.detail.startswith("shop/")
    assert cause in found.detail
    assert "of the patch" in found.detail


@pytest.mark.parametrize(
    ("patch", "status"),
    [
        (None, "missing_patch"),
        ("I found no bug.\n", "invalid_patch"),
        (HUNK, "invalid_patch"),
        (HEADER + BODY, "invalid_patch"),
        (HUNK + HEADER + HUNK, "invalid_patch"),
        ((GIT + HEADER + HUNK).replace("\n", "\\n"), "invalid_patch"),
        ((GIT + HEADER + HUNK).replace("\n", " "), "invalid_patch"),
        ((GIT + HEADER + HUNK).replace("\n", "\r"), "invalid_patch"),
        ((HEADER + HUNK).encode("utf-16"), "invalid_patch"),
        (HEADER + HUNK + "--- a/docs/../x.txt\n+++ b/docs/../x.txt\n" + HUNK, "invalid_patch"),
        ("--- /etc/x.py\n+++ /etc/x.py\n" + HUNK, "invalid_patch"),
        (GIT + f"rename from {PATH}\nrename to ../x.py\n", "invalid_patch"),
        (GIT + "index 1..2 100644\nBinary files a/x and b/x differ\n", "out_of_scope"),
        (GIT + "index 1..2 100644\nGIT binary patch\nliteral 1\nIcmZ\n", "out_of_scope"),
        (f"Binary files a/{PATH} and b/{PATH} differ\n", "out_of_scope"),
        (GIT + "index 1..2 120000\n" + HEADER + HUNK, "out_of_scope"),
        (GIT + "new file mode 160000\n", "out_of_scope"),
    ],
)
def test_statuses_have_no_figures(patch, status):
    found = measure_patch(patch, {PATH: BASE})
    assert (found.status, found.net_units, found.files_changed, found.net_units_guarded) == (status, None, None, None)
    assert found.detail


@pytest.mark.parametrize("before", ["", "--- a/p/x.py\n+++ b/p/x.py\n" + HUNK])
@pytest.mark.parametrize(
    "damaged",
    [
        GIT,
        GIT + "index 1234567..89abcde 100644\n",
        GIT + HEADER,
        GIT + HEADER + BODY,
        GIT + HEADER + BODY + GIT + HEADER + HUNK,
        GIT + HEADER + "".join(f"  {line}\n" for line in HUNK.splitlines()),
        GIT + f"*** a/{PATH}\n--- b/{PATH}\n***************\n*** 4 ****\n! d\n--- 4 ----\n",
        f"*** a/{PATH}\n--- b/{PATH}\n***************\n*** 3,4 ****\n--- 3,9 ----\n  c\n+ x\n  d\n",
        MODE + "index 1234567..89abcde\n",
        MODE + BODY,
        NEW + "index 0000000..89abcde\n",
        NEW + NEW_HEADER + "+a = 1\n",
        NEW + NEW_HEADER + "a = 1\n",
        NEW + NEW_HEADER + "@@ -0,0 +1,50 @@\n",
        NEW + NEW_HEADER + "@@ -0,0 +1 @@\na = 1\n",
        rename(PATH, "shop/n.py").replace("100%", "90%"),
        rename(PATH, "shop/n.py") + BODY,
        HEADER + "@@ -3,3 +3,4 @@\n",
        HEADER + "@@ -3,3 +3,3 @@\n c\n[-d-]{+D+}\ne\n",
        HEADER + HUNK + "@@ -6,2 +6,2 @@\n f\n",
        HEADER + "@@ -1 +1 @@\n-a\n+A\n b\nc\n-d\n+D\n",
        "--- a/tests/t.py\n+++ b/tests/t.py\n" + HUNK + HEADER + "\n" + HUNK,
        "--- a/tests/t.py\n+++ b/tests/t.py\n" + HUNK + "And:\n" + HEADER + BODY,
        "--- a/tests/t.py\n+++ b/tests/t.py\n" + HUNK + f"*** a/{PATH}\n--- b/{PATH}\n***************\n",
    ],
)
def test_a_change_that_is_not_known_is_neither_zero_nor_left_out(before, damaged):
    found = measure_patch(before + damaged, {PATH: BASE, "p/x.py": BASE})
    assert (found.status, found.net_units) == ("does_not_apply", None)
    assert found.detail.startswith("shop/")
    assert "of the patch" in found.detail


@pytest.mark.parametrize("between", ["\n", GIT])
def test_a_header_that_is_split_or_written_twice_still_has_its_hunks(between):
    assert applied(GIT + between + HEADER + HUNK, {PATH: BASE})[0] == {PATH: CHANGED}


@pytest.mark.parametrize("old", ["a/dev/null", "dev/null"])
def test_a_relative_dev_null_is_no_file(old):
    patch = f"--- {old}\n+++ b/{PATH}\n@@ -0,0 +1 @@\n+a\n"
    assert applied(patch, {}) == ({PATH: "a\n"}, ["backup_name", "implicit_new_file"])


@pytest.mark.parametrize(
    ("moves", "after", "repairs"),
    [
        ("p/a p/b, p/b p/c", {"p/b.py": "a\n", "p/c.py": "b\n"}, []),
        ("p/b p/c, p/a p/b", {"p/b.py": "a\n", "p/c.py": "b\n"}, []),
        ("p/a p/b, p/b p/a", {"p/b.py": "a\n", "p/a.py": "b\n"}, []),
        ("p/a p/b, p/b tests/b", {"p/b.py": "a\n"}, []),
        ("p/a p/c, p/c p/d", {"p/d.py": "a\n"}, ["repeated_file"]),
    ],
)
def test_a_file_may_take_the_path_of_one_that_is_renamed(moves, after, repairs):
    patch = "".join(rename(*(f"{name}.py" for name in move.split())) for move in moves.split(","))
    base = {"p/a.py": "a\n", "p/b.py": "b\n"}
    assert applied(patch, base) == (after, repairs)
    assert measure_patch(patch, base).churn == 0


@pytest.mark.parametrize(
    "patch",
    [
        "",
        " \n\n",
        MODE,
        MODE + "-- \n2.43.0\n",
        NEW + NEW_HEADER,
        NEW + "index 0000000..e69de29\n" + NEW_HEADER + "```\n- done\n",
        rename(PATH, "shop/n.py") + "\nThat is:\n- a rename\n",
        rename(PATH, "shop/n.py") + "\n- a rename\n",
        NEW + "index 0000000..e69de29\n\n- an empty file\n",
        NEW_HEADER + "\n" + MODE,
        HEADER + "@@ -1 +1 @@\n a\n",
    ],
)
def test_a_patch_that_changes_nothing_is_zero(patch):
    found = measure_patch(patch, {PATH: BASE})
    assert (found.status, found.net_units, found.files_changed) == ("measured", 0, 0)


@pytest.mark.parametrize("patch", [GIT + "deleted file mode 100644\n", f"--- a/{PATH}\n+++ /dev/null\n" + NEW])
def test_a_deletion_without_hunks_removes_the_file(patch):
    assert measure_patch(patch, {PATH: BASE}).net_units == -7


def test_what_git_writes(tmp_path):
    long = "".join(f"name{number}\n" for number in range(40))
    base = {"p/old.py": long, "p/source.py": long.replace("name", "other"), "p/a b.py": "a", "p/gone.py": "x = 1\n"}
    base["p/same.py"] = long.replace("name", "same")
    commit(tmp_path, base)
    after = {"p/old.py": None, "p/new.py": long + "more\n", "p/gone.py": None, "p/a b.py": "a\nb", "p/x.png": b"\0"}
    after |= {"p/source.py": base["p/source.py"] + "y\n", "p/z copy.py": base["p/source.py"], 'p/"é".py': "e\n"}
    commit(tmp_path, after | {"p/__init__.py": "", "p/same.py": None, "q/same.py": base["p/same.py"]})
    found = measure_patch(git(tmp_path, "diff", "-C", "--binary", "HEAD~"), base)
    assert {file.path: file.excluded_because or file.net_units for file in found.files} == {
        'p/"é".py': 1,
        "p/__init__.py": 0,
        "p/a b.py": 1,
        "p/gone.py": -3,
        "p/new.py": 1,
        "p/source.py": 1,
        "p/x.png": "binary",
        "p/z copy.py": 40,
        "q/same.py": 0,
    }
    assert (found.net_units, found.files_changed, found.repairs, found.excluded_files) == (41, 6, (), ("p/x.png",))


def test_odd_bytes_in_a_path_stay_encodable():
    found = measure_patch(b'--- "a/p/\\351.py"\n+++ "b/p/\\351.py"\n' + HUNK.encode(), {"p/\udce9.py": BASE})
    assert (found.churn, found.touched_files) == (2, ("p/\\xe9.py",))


def test_the_hash_is_of_the_patch_before_any_repair():
    patch = HEADER + HUNK[:-1]
    found = measure_patch(patch, {PATH: BASE})
    assert (found.patch_sha256, found.language) == (hashlib.sha256(patch.encode()).hexdigest(), "python")
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.net_units = 0


def test_a_base_that_cannot_be_had_and_an_unknown_language_are_statuses():
    def read_base(path):
        raise parsimony.BaseUnavailableError("no route")

    assert parsimony.measure(HEADER + HUNK, read_base).status == "base_unavailable"
    assert parsimony.measure(HEADER + HUNK, read_base, "cobol").status == "unsupported_language"


TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- a\n", "++ b\n", "- \n", "@@\n", "c\r\n", "\\", "d"])).map(
    "".join
)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(TEXTS, TEXTS)
def test_any_diff_gives_back_its_file(before, after):
    if before != after:
        assert applied(diff(before, after), {PATH: before}) == ({PATH: after}, [])


@pytest.mark.parametrize("name", ["patch-cases.jsonl", "hard-cases.jsonl"])
def test_the_shared_cases(name):
    for line in (real_data() / name).read_bytes().splitlines():
        case = json.loads(line)
        needs_parser(language := case.get("language", "python"))
        base = case["base"] | {path: text.encode("latin-1") for path, text in case.get("base_latin1", {}).items()}
        found = json.loads(json.dumps(dataclasses.asdict(measure_patch(case["patch"], base, language=language))))
        assert {key: found[key] for key in case["expect"]} == case["expect"], case["name"]
