"""The analyzer version decides what is measured again. Each test edits a copy of the source."""

import ast
import shutil

import pytest

from pipeline.execution import versions
from tests.support import ROOT

MEASURING = [
    "parsimony/measuring.py",
    "parsimony/core/alignment.py",
    "parsimony/flags/moves.py",
    "parsimony/git/repository.py",
    "parsimony/languages/go.py",
    "parsimony/languages/added.py",
    "parsimony/languages/added.json",
    "parsimony/languages/typescript/units.cjs",
    "parsimony/patches/applying.py",
    "pipeline/execution/measuring.py",
    "pipeline/repos/bundle.py",
]
NOT_MEASURING = [
    "parsimony/core/config_files.py",
    "parsimony/git/attribution.py",
    "parsimony/git/model*.py",
    "parsimony/review/**/*.py",
    "pipeline/execution/scheduler.py",
    "pipeline/repos/clones.py",
    "pipeline/repos/fetching.py",
    *(f"pipeline/{layer}/**/*.py" for layer in ("cli", "io", "model", "operations", "query", "sources", "store")),
]


@pytest.fixture
def source(tmp_path, monkeypatch):
    for package in versions._PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
        monkeypatch.setitem(versions._PACKAGES, package, tmp_path / package)
    monkeypatch.setattr(versions, "_analyzer", [])
    yield tmp_path
    versions._files_of.cache_clear()


def version_now(cache=None):
    versions._files_of.cache_clear()
    versions._read_code.cache_clear()
    versions._analyzer.clear()
    return versions.analyzer_version(cache)


@pytest.fixture(scope="module")
def original():
    return versions.analyzer_version()


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.mark.parametrize("name", MEASURING)
def test_it_changes_with_code_that_measures_or_reads_bases(original, source, name):
    assert (source / name).exists() != ("added" in name)
    append(source / name, "\nlimit = 1\n")
    assert version_now() != original


def test_it_follows_a_new_import(original, source):
    append(source / "parsimony/measuring.py", "\ndef late():\n    from parsimony.core import added\n")
    (source / "parsimony/core/added.py").write_text("limit = 1\n")
    before = version_now()
    (source / "parsimony/core/added.py").write_text("limit = 1.0\n")
    assert len({original, before, version_now()}) == 3


def test_it_ignores_all_other_code(original, source):
    for path in {path for pattern in NOT_MEASURING for path in source.glob(pattern)}:
        append(path, "\nlimit = 1\n")
    append(source / "parsimony/languages/go.py~", "an editor's backup")
    assert version_now() == original


def test_it_ignores_comments_docstrings_and_layout(original, source):
    for path in source.rglob("*.py"):
        path.write_text(f'"""Another docstring."""\n{ast.unparse(ast.parse(path.read_bytes()))}\n# A comment\n')
    for path in source.rglob("*.cjs"):
        path.write_text("/* A comment */\n" + path.read_text().replace(";\n", "; // and another\n\n\t"))
    assert version_now() == original


@pytest.mark.parametrize("code", ['x = "a // {}"', "x = /[/*]{}[*/]/", "x = `a{} b`", "x = 'a{} b'"])
def test_what_only_looks_like_a_comment_or_layout_counts(code):
    first, second = ("".join(versions._javascript_tokens(code.format(part))) for part in ("", " "))
    assert first != second


def test_it_is_the_same_on_every_python(tmp_path):
    path = tmp_path / "core" / "sample.py"
    path.parent.mkdir()
    path.write_text('class A:\n    def f(self, *, a=None, b): return f"{a!r:>{b}}" "é" f"{b=}", {**a}, b[1:], b""\n')
    assert versions._read_code(path)[0].hex()[:16] == "0b1df5dd04e71601"


def test_a_cache_keeps_the_version_until_the_source_changes(original, source, monkeypatch):
    cache = source / "cache"
    assert version_now(cache) == original
    with monkeypatch.context() as patch:
        patch.setattr(versions, "_code_hash", None)
        assert version_now(cache) == original
    next(cache.glob("analyzers/*")).write_bytes(b"")
    assert version_now(cache) == original
    assert version_now(source / "parsimony/measuring.py") == original  # where nothing can be written
    append(source / "parsimony/measuring.py", "LIMIT = 1\n")
    assert version_now(cache) == version_now() != original
