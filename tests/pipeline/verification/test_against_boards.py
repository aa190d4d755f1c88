import pytest

from tests.support import cli, real_data
from tests.support.runs import grid, make_run, row
from tests.support.tampering import Verified

SIZES = {"a": [10, 10], "b": [20, 20], "c": [30, 30], "d": [40, 40]}
BOARD = """\
agent,ratio,shared_tasks,solve_rate,solved
a,0.333,2,1.0,2
b,0.75,2,1.0,2
c,1.286,2,1.0,2
d,2.0,2,1.0,2
"""


def against(tmp_path, board, rows=None, *options):
    (tmp_path / "board.csv").write_text(board)
    return Verified(make_run(tmp_path / "run", rows or grid(SIZES)), "--against", tmp_path / "board.csv", *options)


@pytest.mark.parametrize(
    "board",
    [BOARD, BOARD.replace(",", ";").replace(".", ","), BOARD.replace(",1.0,", ",100%,"), BOARD[: BOARD.index("c,")]],
)
def test_a_board_agrees_however_it_was_saved(tmp_path, board):
    verified = against(tmp_path, board)
    assert verified.exit_code == 0
    assert set(verified.part("board", "result")) == {("identical",)}


@pytest.mark.parametrize(
    ("line", "column"),
    [
        ("b,0.751,2,1.0", "ratio"),
        ("b,,2,1.0", "ratio"),
        ("b,0.75,1,1.0", "shared_tasks"),
        ("b,0.75,2,0.99", "solve_rate"),
    ],
)
def test_a_changed_figure_is_named(tmp_path, line, column):
    verified = against(tmp_path, BOARD.replace("b,0.75,2,1.0", line))
    assert verified.exit_code == 1
    assert verified.part("board", "result", "submission", "columns")[1] == ("mismatch", "b", [column])


def test_the_strict_ratio_is_compared_and_the_default_shown(tmp_path):
    verified = against(tmp_path, BOARD, [*grid(SIZES), row("a", "t0", 70, attempt=2, repairs=["fuzz"])])
    assert verified.exit_code == 0
    assert verified.part("board", "strict_ratio", "default_ratio")[0] == pytest.approx((1 / 3, 5 / 6))


@pytest.mark.parametrize(
    ("board", "first"),
    [
        (BOARD + "e,1.0,2,1.0,2\n", "The run lacks 1 of the board's 5 submissions (e)"),
        (BOARD.replace("1.0,2", "0.5,2"), "The run lacks some of the board's tasks"),
    ],
)
def test_what_the_run_lacks_is_said_first(tmp_path, board, first):
    verified = against(tmp_path, board)
    assert verified.exit_code == 1
    assert ("mismatch",) not in verified.part("board", "result")
    assert cli("verify", tmp_path / "run", "--against", tmp_path / "board.csv").stdout.startswith(first)


def test_submissions_that_the_board_lacks_are_no_peers(tmp_path):
    verified = against(tmp_path, BOARD, grid(SIZES | {"mine": [1, 1]}))
    assert verified.exit_code == 0
    assert "Left out of the peers, as the board lacks them: 1 (mine)" in verified.said


def test_a_board_is_matched_with_its_language(tmp_path):
    rows = grid(SIZES, language="rust") + grid({name: [5] for name in SIZES}, language="go")
    assert against(tmp_path, BOARD, rows).exit_code == 0
    assert against(tmp_path, BOARD, rows, "--language", "go").exit_code == 1
    own = cli("rank", tmp_path / "run", "--strict", "--format", "csv").stdout
    assert against(tmp_path, own, rows).part("verdict", "check", "result")[1:] == [("board", "ok")] * 2


def test_the_published_deepswe_board_is_reproduced(tmp_path):
    published = real_data() / "published"
    cli("import", published / "deepswe-python-attempts.csv", "--out", tmp_path)
    verified = Verified(tmp_path, "--against", published / "deepswe-python-board.csv")
    assert verified.exit_code == 0
    assert verified.part("board", "result") == [("identical",)] * 26
    assert max(verified.part("board", "range_gap")) < (0.03,)
