import csv
import io
import json
import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import pytest
from wcwidth import wcswidth

from pipeline.cli.output import FORMATS, escape_markdown, escape_spreadsheet, note, print_rows


@pytest.fixture
def printed(capsys):
    def run(*arguments, **options):
        print_rows(*arguments, **options)
        return capsys.readouterr().out

    return run


def test_json_is_a_list_of_objects_with_exact_values(printed):
    row = {"name": "=a\x1b|é", "ratio": 1 / 3, "none": None, "sum": Decimal(7), "at": datetime(2025, 1, 2), "l": [1]}
    assert json.loads(printed([row, row], "json")) == [{**row, "sum": 7, "at": "2025-01-02T00:00:00"}] * 2
    assert json.loads(printed([], "json")) == []
    assert json.loads(printed([{"x": float("nan")}], "json")) == [{"x": None}]


@pytest.mark.parametrize("format", FORMATS)
def test_escape_codes_never_reach_the_terminal(printed, format):
    name = "a\x1b[2J\x9b\r\u202e\udc80b"
    text = printed([{name: name, "list": [name], "nested": [{"k": name}]}], format, title=name)
    assert not set(text) & set("\x1b\x9b\r\u202e\udc80")


def test_a_note_keeps_only_its_newlines(capsys):
    note("[bold]one\x1b[0m\ntwo\r")
    assert capsys.readouterr() == ("", "[bold]one\\x1b[0m\ntwo\\r\n")


@pytest.mark.parametrize("text", ["=1+1", "+a", "-1+2", "@SUM(A1)", " =1", "\t1", "\n=1"])
def test_a_formula_becomes_text(text):
    assert escape_spreadsheet(text) == f"'{text}"


def test_csv_keeps_numbers_and_awkward_text(printed):
    row = {"=head": -5, "ratio": -1e-7, "unknown": None, "text": 'a,"b"\nc', "list": ["x", "y"], "ok": True}
    assert list(csv.reader(io.StringIO(printed([row], "csv")))) == [
        ["'=head", "ratio", "unknown", "text", "list", "ok"],
        ["-5", "-1e-07", "", 'a,"b"\nc', "x;y", "true"],
    ]


def test_markdown_stays_text():
    assert escape_markdown("<b>[a](http://x)|*_y_*`z`") == r"\<b\>\[a\](http\://x)\|\*\_y\_\*\`z\`"
    assert escape_markdown("gpt_5-mini") == "gpt_5-mini"


def test_unknown_and_tiny_figures_do_not_look_like_zero(printed):
    assert printed([{"a": None, "b": 0, "c": 0.00004}], "table").splitlines()[-1].split() == ["-", "0", "4e-05"]


def test_columns_choose_and_order(printed):
    assert printed([{"a": 1, "b": 2}], "csv", columns=["b", "c"]) == "b,c\n2,\n"
    assert printed([], "csv", columns=["b"]) == "b\n"


WIDE = {"rank": 1, "name": "n" * 50, **{f"figure{n}": 123456789000 + n for n in range(12)}, "why": "漢字 word " * 30}


def test_a_piped_row_is_one_whole_line(printed):
    assert printed([WIDE], "table").splitlines()[2].split() == " ".join(map(str, WIDE.values())).split()


def test_a_narrow_terminal_loses_nothing(printed, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    text = printed([WIDE], "table")
    assert max(map(wcswidth, text.splitlines())) <= 80
    assert all(str(WIDE[f"figure{n}"]) in text for n in range(12))
    assert text.count("漢") == 30
    assert all(WIDE["name"] in block for block in text.split("\n\n"))


@pytest.mark.parametrize("width", [30, 200])
def test_a_terminal_shows_text_as_it_is(printed, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    cells = ["007", "1e5", "[bold]x", "", "True", "0.50", "\x01", "q" * 100]
    text = printed([{"name": f"row{n}", "text": cell} for n, cell in enumerate(cells)], "table")
    assert [line.split()[1:] for line in text.splitlines()[2:9]] == [
        *(cell.split() for cell in cells[:6]),
        ["\\x01"],
    ]
    assert text.count("q") == 100 and max(map(len, text.splitlines())) <= width
    assert printed([], "table", columns=["a" * 20, "b" * 20]).count("b") == 20


def test_every_help_loads_no_library_but_click():
    code = """if True:
        import sys, click
        before = set(sys.modules)
        from pipeline.cli import main
        for words in ([], *([name] for name in main.commands)):
            main([*words, "--help"], standalone_mode=False)
        loaded = {name.partition(".")[0] for name in sys.modules.keys() - before}
        assert loaded - sys.stdlib_module_names <= {"click", "parsimony", "pipeline"}, loaded
    """
    assert "Usage:" in subprocess.check_output([sys.executable, "-c", code], text=True)
