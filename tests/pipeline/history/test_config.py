"""A team's own marks, bots, scope and overrides."""

from datetime import UTC, datetime, timedelta

import pytest

from parsimony.core.errors import InputError
from pipeline.sources.history.authors import match_overrides
from pipeline.sources.history.config import Override, load_history_config, parse_period, read_overrides
from tests.support import git
from tests.support.histories import OPUS, by_commit, change, history, merge

CONFIG = """
overrides = "who.csv"
bots = ["Release@example.com"]
ignore_marks = ["Cursor"]

[[marks]]
pattern = '^Agent-Model: (?P<model>.+)'
tool = "house-agent"

[scope]
include = ["examples/"]
"""


def test_a_config_adds_marks_and_the_overrides_win(tmp_path):
    repo, out = tmp_path / "repo", tmp_path / "run"
    own = change(repo, {"examples/a.py": "a = 1\n"}, "agent-model: Opus 4.6")
    bot = change(repo, {"b.py": "b = 1\n"}, "Made-with: Cursor", author=("Releaser", "release@example.com"))
    corrected = change(repo, {"c.py": "c = 1\n"}, OPUS)
    cleared = change(repo, {"d.py": "d = 1\n"}, OPUS)
    git(repo, "checkout", "-q", "-b", "feature")
    brought = change(repo, {"e.py": "e = 1\n"})
    merged = merge(repo, "feature")
    (tmp_path / "history.toml").write_text(CONFIG)
    rows = [f"{corrected[:8]},Claude Opus 4.7,", f"{cleared},unattributed,", f"{brought},GPT 5,Codex", f"{own},,"]
    (tmp_path / "who.csv").write_text("\n".join(["commit,model,tool", *rows, "abcdef012345,gpt-5,"]))

    result = history(repo, out, "--config", tmp_path / "history.toml")
    assert by_commit(out, "submission, tool, net_units") == {
        own: ("claude-opus-4.6", "house-agent", 3),
        bot: ("bot", "releaser", 3),
        corrected: ("claude-opus-4.7", "claude-code", 3),
        cleared: ("unattributed", None, 3),
        merged: ("gpt-5", "codex", 3),
    }
    assert "who.csv, line 6 (abcdef012345)" in result.stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mark = 1", "line 1: unknown key `mark`; did you mean `marks`?"),
        ("[scope]\nincludes = []", "line 2: unknown key `scope.includes`; did you mean `include`?"),
        ("[[marks]]\npattern = '('\ntool = 'x'", "line 1: this [[marks]] has a pattern that is no regular expression"),
        ("ignore_marks = ['copilt']", "line 1: `ignore_marks` has 'copilt'; give a built-in tool"),
        ("[[marks]]\npattern = 'x'", "line 1: this [[marks]] needs a `tool`"),
        ("[[marks]]\ntool = 'x'", "line 1: `marks.pattern` is missing"),
        ("[marks]\npattern = 'x'", "with two brackets"),
        ('[[marks]]\npattern = "\\d"', "single quotes"),
    ],
)
def test_a_bad_config(tmp_path, text, words):
    (tmp_path / "history.toml").write_text(text)
    with pytest.raises(InputError) as caught:
        load_history_config(str(tmp_path / "history.toml"))
    assert "history.toml" in str(caught.value) and words in str(caught.value)


def test_overrides_as_a_spreadsheet_saves_them(tmp_path):
    text = "Who wrote what\r\n\r\nModel;SHA\r\nGPT 5 ; ABCDEF0 \r\nOpus 4.6;https://example.com/a/b/commit/0123456\r\n"
    (tmp_path / "who.csv").write_text(text, "utf-16")
    found = [(row.commit, row.model) for row in read_overrides(str(tmp_path / "who.csv"))]
    assert found == [("abcdef0", "gpt-5"), ("0123456", "claude-opus-4.6")]


@pytest.mark.parametrize(
    ("text", "words"),
    [("commit,model\n1.23E+45,gpt-5", "line 2: `commit` '1.23E\\+45' is not a commit id"), ("commit,by\na,b", "model")],
)
def test_bad_overrides(tmp_path, text, words):
    (tmp_path / "who.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        list(read_overrides(str(tmp_path / "who.csv")))


def test_ambiguous_overrides():
    first, second = (
        Override(commit="aaaaaaa", model="x", origin="1"),
        Override(commit="aaaaaaa0", model="y", origin="2"),
    )
    with pytest.raises(InputError, match="1: several commits"):
        match_overrides([first], ["aaaaaaa0", "aaaaaaa1"])
    with pytest.raises(InputError, match="2: commit aaaaaaa0 has another model or tool at 1"):
        match_overrides([first, second], ["aaaaaaa0"])


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2024", "2024-01-01 00:00:00", "2024-12-31 23:59:59"),
        ("2025", "2025-01-01 00:00:00", "2025-12-31 23:59:59"),
        ("2024-02", "2024-02-01 00:00:00", "2024-02-29 23:59:59"),
        ("2026-12-31", "2026-12-31 00:00:00", "2026-12-31 23:59:59"),
        ("2026-03-01T01:00+02:00", "2026-02-28 23:00:00", "2026-02-28 23:00:00"),
    ],
)
def test_periods(text, first, last):
    assert [str(end) for end in parse_period(text)] == [f"{first}+00:00", f"{last}+00:00"]


def test_a_period_counted_back_from_today():
    assert timedelta(days=14) <= datetime.now(UTC) - parse_period("2 weeks ago")[0] < timedelta(days=15, minutes=1)
