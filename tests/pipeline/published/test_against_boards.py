import pytest

from tests.support import cli, real_data
from tests.support.runs import grid, make_run, reference, row
from tests.support.tampering import Verified

SIZES = {"a": [10, 10], "b": [20, 20], "c": [30, 30], "d": [40, 40]}
BOARD = """\
agent,ratio,shared_tasks,solve_rate,solved
a,0.333,2,1.0,2
b,0.75,2,1.0,2
c,1.286,2,1.0,2
d,2.0,2,1.0,2
"""


def uncounted(board):
    return "".join(line.rpartition(",")[0] + "\n" for line in board.splitlines())


def against(tmp_path, board, rows=None, *options):
    (tmp_path / "board.csv").write_text(board)
    return Verified(make_run(tmp_path / "run", rows or grid(SIZES)), "--against", tmp_path / "board.csv", *options)


def against_each(tmp_path, boards, rows=None):
    """The verdict and the rows of each board. One command checks them all, so the run is ranked once."""
    files = [tmp_path / f"{number}.csv" for number in range(len(boards))]
    for file, board in zip(files, boards, strict=True):
        file.write_text(board)
    verified = Verified(make_run(tmp_path / "run", rows or grid(SIZES)), "--against", *files)
    parts = [[row for row in verified.rows if row["against"] == str(file)] for file in files]
    return verified.exit_code, [(verdict, found) for verdict, *found in parts]


def test_a_board_agrees_however_it_was_saved(tmp_path):
    saved = [BOARD.replace(",", ";").replace(".", ","), BOARD.replace(",1.0,", ",100%,"), BOARD[: BOARD.index("c,")]]
    exit_code, checks = against_each(tmp_path, [BOARD, *saved])
    assert exit_code == 0
    assert [{row["result"] for row in found} for _, found in checks] == [{"identical"}] * 4


def test_a_changed_figure_is_named(tmp_path):
    lines = {
        "b,0.751,2,1.0": "ratio",
        "b,,2,1.0": "ratio",
        "b,0.75,1,1.0": "shared_tasks",
        "b,0.75,2,0.99": "solve_rate",
    }
    boards = [BOARD.replace("b,0.75,2,1.0", line) for line in lines]
    exit_code, checks = against_each(tmp_path, [*boards, uncounted(boards[-1])])
    assert exit_code == 1
    for (verdict, found), column in zip(checks, [*lines.values(), "solve_rate"], strict=True):
        assert verdict["result"] == "failed"
        assert (found[1]["result"], found[1]["submission"], found[1]["columns"]) == ("mismatch", "b", [column])


def test_the_strict_ratio_is_compared_and_the_default_shown(tmp_path):
    verified = against(tmp_path, BOARD, [*grid(SIZES), row("a", "t0", 70, attempt=2, repairs=["fuzz"])])
    assert verified.exit_code == 0
    assert verified.part("board", "strict_ratio", "default_ratio")[0] == pytest.approx((1 / 3, 5 / 6))


def assert_warned(tmp_path, warnings, rows=None):
    exit_code, checks = against_each(tmp_path, list(warnings), rows)
    assert exit_code == 1
    for (verdict, found), first in zip(checks, warnings.values(), strict=True):
        assert (verdict["result"], verdict["detail"][: len(first)]) == ("failed", first)
        assert "mismatch" not in [row["result"] for row in found]


def test_other_submissions_and_tasks_are_said_first(tmp_path):
    lacks = "The run lacks 1 of the board's 5 submissions (e)"
    warnings = {
        BOARD + "e,1.0,2,1.0,2\n": lacks,
        BOARD.replace("1.0,2", "0.5,2"): "The run lacks some of the board's tasks",
        uncounted(BOARD.replace(",1.0,", ",0.667,")): "The run and the board cover other tasks",
        "agent,ratio,board_tasks\na,0.3,1\nb,0.7,1\nc,1.2,1\nd,2.1,1\n": "The run has 2 tasks and the board only 1",
    }
    assert_warned(tmp_path, warnings)
    said = cli("verify", tmp_path / "run", "--against", tmp_path / "0.csv", tmp_path / "1.csv").stdout
    assert said.startswith(f"{lacks}, so")
    assert said.index("The run lacks some of the board's tasks") < said.index("Run example")


def test_tasks_that_one_submission_lacks_are_noticed(tmp_path):
    assert_warned(tmp_path, {BOARD: "The run lacks some of the board's tasks"}, grid(SIZES | {"b": [20, None]}))


def test_attempts_that_one_submission_lacks_are_noticed(tmp_path):
    board = BOARD.replace("b,0.75,2,1.0,2", "b,0.75,2,0.667,2")
    assert_warned(tmp_path, {board: "The run and the board cover other"}, grid(SIZES | {"a": [[10, 10], 10]}))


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


def test_human_ratios_are_checked_where_the_run_has_references(tmp_path):
    board = "agent,ratio,human_ratio\na,0.333,2.0\nb,0.75,4.0\nc,1.286,6.0\nd,2.0,8.0\n"
    rows = [*grid(SIZES), reference("t0", 5), reference("t1", 5)]
    _, (right, wrong) = against_each(tmp_path, [board, board.replace("4.0", "4.1")], rows)
    assert (right[0]["result"], wrong[0]["result"], wrong[1][1]["columns"]) == ("ok", "failed", ["human_ratio"])
    verified = against(tmp_path, board)
    assert (verified.exit_code, "solve_rate, human_ratio." in verified.said) == (0, True)
