"""The manual stays true: its links lead somewhere, its queries run, and it has every command and column."""

import re

import pytest

import pipeline
from pipeline.cli import main
from tests.support import ROOT
from tests.test_public_interface import PAGES, STORED_RUN

KEY = {"submission", "task_id", "attempt", "language"}


def test_the_guides_queries_find_rows():
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/guides/query-a-run.md").read_text(), re.DOTALL)
    with pipeline.open_run(STORED_RUN) as run:
        assert queries and all(run.sql(query).fetchall() for query in queries)


def test_every_column_is_documented_under_its_view():
    page = (ROOT / "docs/queries.md").read_text()
    sections = dict(re.findall(r"^### `(\w+)`\n(.*?)(?=^#|\Z)", page, re.DOTALL | re.MULTILINE))
    sections |= re.findall(r"^\| `(\w+)` \|(.*)", page.split("### Small views")[1].split("\n#")[0], re.MULTILINE)
    with pipeline.open_run(STORED_RUN) as run:
        for name, text in sections.items():
            documented = set(re.findall(r"`(\w+)`", text + sections["attempts"] * ("every figure" in text)))
            columns = run.sql(f"FROM {name}" + "('a', 'b')" * name.startswith("comparison")).columns
            assert set(columns) <= documented | (KEY if "the key" in text.lower() else set()), name


def test_every_command_is_in_the_index():
    index = (ROOT / "docs/commands.md").read_text()
    assert [name for name in main.list_commands(None) if f"`parsimony {name}" not in index] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], target
