"""Which changes get a row, and whose they are."""

from datetime import datetime

import pytest

from tests.parsimony.test_attribution import IDENTITIES
from tests.support import cli, git
from tests.support.histories import DEPENDABOT, OPUS, SONNET, assignments, by_commit, change, history, merge, query
from tests.support.typescript import needs_parser


@pytest.fixture
def repo(tmp_path):
    return tmp_path / "repo"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


def test_every_mark_and_look_alike(repo, out):
    cases = [(f"Co-authored-by: {name} <{address}>", None, tool, model) for name, address, tool, model in IDENTITIES]
    cases += [
        ("", ("Claude", "noreply@anthropic.com"), "claude-code", None),
        ("", ("A Person (aider)", "person@example.com"), "aider", None),
        ("🤖 Generated with [Claude Code](https://claude.com/claude-code)", None, "claude-code", None),
        ("Made-with: Cursor", None, "cursor", None),
        ("  co-authored-by: openhands openhands@all-hands.dev", None, "openhands", None),
        ("Assisted-by: Codex:gpt-5.2 sparse", None, "codex", "gpt-5.2"),
        ("Generated-by: some assistant", None, "other", None),
        ("", ("Claude Martin", "martin@anthropic.com"), None, None),
        ("Co-authored-by: Copilot <175728472+Copilot@users.noreply.github.com>", None, None, None),
        ("Co-authored-by: A Person <person+copilot@example.com>", None, None, None),
    ]
    expected = {
        change(repo, {f"m{number}.py": "a = 1\n"}, mark, author=author): (model or tool or "unattributed", tool, model)
        for number, (mark, author, tool, model) in enumerate(cases)
    }
    assert history(repo, out).exit_code == 0
    assert by_commit(out, "submission, tool, model") == expected


def test_merges_squashes_renames_and_the_root(repo, out):
    root = change(repo, {"a.py": assignments(10)})
    git(repo, "checkout", "-q", "-b", "feature")
    change(repo, {"b.py": assignments(9, "b")}, OPUS)
    git(repo, "checkout", "-q", "main")
    direct = change(repo, {"c.py": assignments(1, "c")}, SONNET)
    git(repo, "checkout", "-q", "feature")
    git(repo, "merge", "-q", "-m", "Catch up", "main")  # its mark is on the branch already, so it is not brought in
    change(repo, {"b.py": assignments(2, "b")})
    merged = merge(repo, "feature")
    squashed = change(repo, {"d.py": assignments(3, "d")}, f"* One\n\n    {OPUS}\n\n* Two\n\n    {SONNET}")
    two_tools = change(repo, {"e.py": assignments(1, "e")}, f"{OPUS}\nCo-authored-by: Codex <codex@openai.com>")
    renamed = change(repo, {"a.py": None, "src/z.py": assignments(11)}, f"{OPUS}\nGenerated with [Claude Code]")
    change(repo, {"README.md": "No row"}, OPUS)

    result = history(repo, out)
    assert by_commit(out, "submission, tool, net_units, churn") == {
        root: ("unattributed", None, 30, 30),
        direct: ("claude-sonnet-4.5", "claude-code", 3, 3),
        merged: ("claude-opus-4.6", "claude-code", 6, 6),
        squashed: ("mixed", "claude-code", 9, 9),
        two_tools: ("mixed", "mixed", 3, 3),
        renamed: ("claude-opus-4.6", "claude-code", 3, 3),
    }
    assert by_commit(out, "base_commit")[root] == (None,)
    assert "Of 7 changes" in result.stdout and "the work that each was given" in result.stdout


def test_bots_are_set_apart(repo, out):
    first = change(repo, {"a.py": "a = 1\n"}, author=DEPENDABOT)
    git(repo, "checkout", "-q", "-b", "bump")
    change(repo, {"a.py": "a = 2\n"}, author=DEPENDABOT)
    merged = merge(repo, "bump")
    result = history(repo, out)
    assert by_commit(out, "submission, tool") == dict.fromkeys([first, merged], ("bot", "dependabot"))
    assert "bots, set apart" in result.stdout


def test_a_row_for_each_language(repo, out):
    change(repo, {"a.py": "a = 1\n", "a.go": "package a\n"})
    change(repo, {"a_test.go": "package a\n"})
    history(repo, out)
    rows = "SELECT language, status FROM attempts ORDER BY ALL"
    assert query(out, rows) == [("go", "measured"), ("go", "out_of_scope"), ("python", "measured")]
    history(repo, out, "--language", "python")
    assert query(out, rows) == [("python", "measured")]


def test_dates_branches_and_paths(repo, out):
    january = change(repo, {"lib/a.py": assignments(1)}, date="2026-02-01T00:30:00+02:00")
    february = change(repo, {"lib/b.py": assignments(1), "app/b.py": assignments(5)}, date="2026-02-28T23:59:59Z")
    git(repo, "branch", "release")
    march = change(repo, {"app/c.py": assignments(1)}, date="2026-03-01T00:00:00Z")

    def sizes(*options):
        assert history(repo, out, "--overwrite", *options).exit_code == 0
        return by_commit(out, "net_units")

    assert sizes("--since", "2026-02-01", "--until", "2026-02-28") == {february: (18,)}
    assert sizes("--branch", "release", "--path", "./lib") == {january: (3,), february: (3,)}
    assert by_commit(out, "date")[january] == (datetime(2026, 1, 31, 22, 30),)
    assert sizes("--since", "2026-03", "--exclude", "app/") == {march: (None,)}
    assert sizes("--until", "2025") == {}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--since", "01/02/2026"], "is not a date"),
        (["--since", "2026-02", "--until", "2026-01"], "later than"),
        (["--path", "aap"], "'aap' matches no file"),
        (["--branch", "nowhere"], "no commit 'nowhere'"),
    ],
)
def test_bad_usage(repo, out, options, words):
    change(repo, {"a.py": ""})
    result = history(repo, out, *options)
    assert result.exit_code == 2 and words in result.stderr and not out.exists()


def test_a_generated_file_counts_only_while_it_was_written_by_hand(repo, out):
    header = "# Generated by the protocol buffer compiler.  DO NOT EDIT!\n"
    for text in (header + assignments(100), assignments(50), header + assignments(70), None):
        change(repo, {"app/a.py": assignments(2), "app/api.py": text})
    history(repo, out)
    assert query(out, "SELECT total_net, measured, out_of_scope FROM history_summary") == [(216, 3, 1)]
    assert cli("verify", out, "--recompute", "all").exit_code == 0


def test_the_teams_config_and_each_bases_attributes_hold_and_skipped_languages_are_named(repo, out):
    change(repo, {"lib/a.py": assignments(1), "gen/a.py": assignments(50), "A.kt": "", "a.go": "package a\n"})
    change(repo, {".gitattributes": "lib/** linguist-vendored", "parsimony.toml": "[scope]\nexclude = 'gen/'"})
    change(repo, {"lib/a.py": assignments(9), "app/docs/a.py": assignments(2), "A.kt": "val a"})
    result = history(f"file://{repo}", out, "--language", "python")
    assert query(out, "SELECT net_units FROM attempts ORDER BY 1") == [(3,), (6,)]
    assert "no unit rules, with the changes that touch each: kotlin (2)." in result.stdout and "go (1)" in result.stdout
    assert cli("verify", out, "--recompute", "all").exit_code == 0


def test_a_script_that_becomes_typescript_has_one_row(repo, out):
    needs_parser("typescript")
    change(repo, {"x.js": "f();\n"})
    change(repo, {"x.js": None, "x.ts": "f();\n"})
    assert history(repo, out).exit_code == 0
    assert query(out, "SELECT language, churn FROM attempts ORDER BY 1") == [("javascript", 2), ("typescript", 0)]
    assert history(repo, out.with_name("scripts"), "--language", "javascript").exit_code == 0


def test_figures_that_leave_out_many_changes_say_so(repo, out):
    change(repo, {"a.py": "a = 1\n"})
    change(repo, {"b.py": "broken(\n"})
    printed = history(repo, out).stdout
    assert "1 (50% left out)" in printed and "may be biased: unattributed (1 of 2)" in printed


def test_only_globs_are_a_changed_scope_and_a_path_may_be_gone(repo, out):
    change(repo, {"old/a.py": "a = 1\n"})
    change(repo, {"old/a.py": None})
    assert "changed scope" not in history(repo, out).output + cli("status", out).output
    assert history(repo, out, "--path", "old/").exit_code == 0
    assert "changed scope" in cli("status", out).output


def test_a_folder_inside_a_repository_gets_a_note(repo, out):
    change(repo, {"app/a.py": "a = 1\n"})
    assert "Measuring all of" in history(repo / "app", out).stderr
    assert "Measuring all of" not in history(repo, out).stderr


def test_a_rerun_measures_only_new_commits(repo, out):
    for count in (1, 2, 3):
        change(repo, {"a.py": assignments(count)})
    history(repo, out)
    change(repo, {"a.py": assignments(4)})
    assert "Measured 1 rows and reused 3" in history(repo, out).stderr


def test_only_a_file_that_counts_needs_its_parser(repo, out, tmp_path):
    (tmp_path / "history.toml").write_text("[parsers]\ntypescript = 'nowhere'")
    change(repo, {"a.py": "a = 1\n", "docs/theme.js": "let a\n"})
    assert history(repo, out, "--config", tmp_path / "history.toml").exit_code == 0
    assert cli("verify", out, "--recompute", "all").exit_code == 0
    change(repo, {"src/app.js": "let a\n"})
    result = history(repo, out, "--config", tmp_path / "history.toml")
    assert result.exit_code == 2 and "--language" in result.stderr
