"""Limits give `too_large`, and large inputs below them are measured."""

import subprocess
import sys

import pytest

from parsimony.core import alignment, limits
from parsimony.core.caching import cache_up_to, clear_caches
from tests.support.patching import PATH, measure_edit, measure_patch

HEADER = f"--- a/{PATH}\n+++ b/{PATH}\n"
NESTINGS = {
    "sum": (lambda depth: "a" + " + a" * depth, 990),
    "lambda": (lambda depth: "lambda: " * depth + "a", 990),
    "call": (lambda depth: "a" + "()" * depth, 990),
    "elif": (lambda depth: "if a: b" + "\nelif a: b" * depth, 990),
    "brackets": (lambda depth: "(" * depth + "a" + ")" * depth, 100),
    "indents": (lambda depth: "".join(" " * level + "if a:\n" for level in range(depth)) + " " * depth + "b", 99),
}


@pytest.mark.parametrize("kind", NESTINGS)
def test_nesting_has_the_same_limit_on_either_side(kind):
    nested, allowed = NESTINGS[kind]
    for depth, status in ((allowed, "measured"), (allowed + 15, "too_large"), (allowed * 12, "too_large")):
        source = nested(depth) + "\n"
        assert measure_edit("x\n", source).status == status
        assert measure_patch(HEADER + "@@ -0,0 +1 @@\n+x\n", {PATH: source}).status == status


@pytest.mark.parametrize(
    ("patch", "base", "cause"),
    [
        (lambda: " " * (limits.MAX_PATCH_BYTES + 1), lambda: "", "the patch has more than"),
        (lambda: HEADER + "@@ -0,0 +1 @@\n+x\n", lambda: "#" * (limits.MAX_FILE_BYTES - 1), "bytes"),
        (lambda: HEADER + "@@ -0,0 +1 @@\n+x\n", lambda: "\n" * limits.MAX_FILE_LINES, "lines"),
        (lambda: HEADER + "@@ -0,0 +1 @@\n+x\n" * (limits.MAX_HUNKS + 1), lambda: "", "hunks"),
        (
            lambda: HEADER + "@@ -0,0 +1 @@\n+" + "#" * limits.MAX_HUNK_BYTES + "\n",
            lambda: "",
            "the hunks of the files",
        ),
        (lambda: HEADER + "@@ -0,0 +1 @@\n+x\n", lambda: "1," * (limits.MAX_FILE_TOKENS // 2), "words and signs"),
    ],
)
def test_sizes(patch, base, cause):
    found = measure_patch(patch(), {PATH: base()})
    assert (found.status, found.net_units) == ("too_large", None)
    assert cause in found.detail


def test_a_huge_file_out_of_scope_does_not_sink_the_patch():
    lock = "--- /dev/null\n+++ b/yarn.lock\n@@ -0,0 +1,400000 @@\n" + f"+{'x' * 99}\n" * 400_000
    assert measure_patch(lock + HEADER + "@@ -0,0 +1 @@\n+x\n", {PATH: ""}).net_units == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the size of the process from /proc")
def test_running_out_of_memory_is_a_failed_worker():
    code = f"""
import parsimony, resource
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**26, size + 2**26))
print(parsimony.measure({HEADER!r} + "@@ -0,0 +1 @@\\n+" + "-1," * 190_000 + "\\n", lambda path: b"").status)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "worker_failed\n"


def test_an_alignment_past_the_limit_is_refused_and_never_approximated(monkeypatch):
    before, after = ("".join(f"{name}{number}\n" for number in range(600)) for name in "ab")
    assert measure_edit(before, after).churn == 1200
    monkeypatch.setattr(alignment, "MAX_ALIGNMENT", 1200 * 1000)
    assert measure_edit(before, after).status == "too_large"


def test_five_thousand_hunks_in_fifty_thousand_lines():
    base = "".join(f"a{number}\n" for number in range(50_000))
    hunks = "".join(f"@@ -{line} +{line} @@\n-a{line + 1}\n+b.c\n" for line in range(1, 50_000, 10))
    found = measure_patch(HEADER + hunks, {PATH: base})
    assert (found.units_added, found.units_deleted, found.repairs) == (10_000, 5_000, ("offset",))


def test_a_hunk_of_repeated_lines_that_fits_nowhere():
    hunk = "@@ -25000,20001 +25000,20000 @@\n" + " a\n" * 10_000 + "-b\n" + " a\n" * 10_000
    assert measure_patch(HEADER + hunk, {PATH: "a\n" * 50_000 + "b\n"}).status == "does_not_apply"


def test_a_cache_forgets_its_oldest_results():
    computed = []

    @cache_up_to(10)
    def size_of(word):
        computed.append(word)
        return len(word), len(word)

    for word in ["aaaa", "bbbb", "aaaa", "cccc", "aaaa", "bbbb", "larger than the cache", "larger than the cache"]:
        assert size_of(word) == len(word)
    assert computed == ["aaaa", "bbbb", "cccc", "aaaa", "bbbb", "larger than the cache"]
    clear_caches()
    size_of("larger than the cache")
    assert len(computed) == 7
