"""Fuzzes the patch reader and all that follows it. No input may raise or hang, and both ways must agree.

pip install atheris
python scripts/fuzz_patch.py -max_total_time=600 [other libFuzzer options]
"""

import difflib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["parsimony"]):
    from parsimony.languages import get_language
    from parsimony.measuring import prepare

    get_language("python")

SOURCE = '''\
"""Doc."""
import os

@cached
class A:
    def f(self, x):
        "Doc."
        if x == "abc":
            raise E(x)
        return [
            x,
        ]

def g():
    assert A
'''
BASE = {"p/a.py": SOURCE.encode(), "p/b.py": b"x = 1\r\ny = 2", "tests/h.py": b"h = 1\n"}
EDITS = [("abc", "xyz"), ("import os", "import tests.h"), ("def g():\n    assert A\n", ""), ("x,", "x,\n1,")]
HEADERS = [
    "diff --git a/p/a.py b/p/c.py\nrename from p/a.py\nrename to p/c.py\n",
    'diff --git a/p/a.py "b/p/\\351.py"\ncopy from p/a.py\ncopy to "p/\\351.py"\n',
    "diff --git a/p/b.py b/p/b.py\ndeleted file mode 100644\nindex 1..2 120000\nBinary files a and b differ\n",
    "--- /dev/null\n+++ b/p/repro.py\n@@ -0,0 +1 @@\n+print(1)\n-- \n2.43\n",
    "--- p/b.py.orig\n+++ p/b.py\t2024\n@@ -1,2 +1,2 @@\n x = 1\n-y = 2\n\\ No newline\n+y = 3\n",
    "--- a/tests/h.py\n+++ b/tests/h.py\n@@ -1,0 +2 @@\n+i = 2\n",
]


def check(patch: bytes) -> None:
    prepared = prepare(patch)
    read_base = {path: BASE.get(path) for path in prepared.base_paths}.__getitem__
    result = prepared.measure(read_base, tests="f('xyz')")
    assert result == prepared.measure(read_base, tests="f('xyz')", whole_file=True)
    "".join([result.detail or "", *result.touched_files, *(flag.reason for flag in result.flag_details)]).encode()
    explained = sum(len(file.added) + len(file.deleted) for file in prepared.explain(read_base))
    assert explained == (result.churn or 0)


def main() -> None:
    with tempfile.TemporaryDirectory() as corpus:
        for old, new in EDITS:
            sides = SOURCE.splitlines(keepends=True), SOURCE.replace(old, new).splitlines(keepends=True)
            for header in ["", *HEADERS]:
                seed = "".join(difflib.unified_diff(*sides, "a/p/a.py", "b/p/a.py")) + header
                Path(corpus, f"{hash(seed):x}").write_text(seed)
        atheris.Setup([sys.argv[0], corpus, "-timeout=5", *sys.argv[1:]], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
