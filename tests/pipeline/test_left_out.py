"""Figures that leave out many changes say so, and say which Python would read them."""

from parsimony.core.errors import newer_python_advice
from tests.support import cli
from tests.support.runs import make_run, row


def attempts(submission, measured, *details):
    refused = [row(submission, f"r{at}", None, status="syntax_error", detail=text) for at, text in enumerate(details)]
    return [row(submission, f"t{at}", 5) for at in range(measured)] + refused


def test_over_five_percent_is_named(tmp_path):
    skipped = [row("fine", "docs", None, status="out_of_scope")]
    make_run(tmp_path, attempts("fine", 19, "bad") + skipped + attempts("biased", 18, "bad"))
    said = " ".join(cli("rank", tmp_path).output.split())
    assert "leave out over 5% of the changes, and may be biased: biased (1 of 19)." in said
    assert "uv tool" not in said


def test_the_newest_python_that_is_needed_is_named(tmp_path):
    make_run(tmp_path, attempts("a", 1, "bad", *map(newer_python_advice, ("3.12", "3.14"))))
    said = " ".join(cli("status", tmp_path).output.split())
    assert "Newer syntax stopped 2 of the changes" in said
    assert "uv tool install --python 3.14" in said
