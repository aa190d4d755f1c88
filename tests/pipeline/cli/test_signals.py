"""Libraries swallow exceptions, and with them the one that a signal raises."""

import signal
import subprocess
import sys
import textwrap

import pytest

PROGRAM = """
import signal, time
from contextlib import suppress
from pipeline.cli import main

signal.signal(signal.SIGINT, signal.{ctrl_c})

@main.command()
def work():
{body}

main(["work"])
"""
EITHER_SIGNAL = pytest.mark.parametrize(
    ("number", "word"), [(signal.SIGINT, "Interrupted.\n"), (signal.SIGTERM, "Terminated.\n")]
)


def command_that_does(body, ctrl_c="default_int_handler"):
    program = PROGRAM.format(body=textwrap.indent(textwrap.dedent(body), "    "), ctrl_c=ctrl_c)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout, done.stderr


@EITHER_SIGNAL
def test_a_swallowed_signal_still_ends_the_command(number, word):
    body = f"""
        with suppress(BaseException):
            signal.raise_signal({number})
        try:
            raise OSError("unrelated")
        except OSError:
            time.sleep(20)
        print("carried on")
    """
    assert command_that_does(body) == (128 + number, "", word)


@EITHER_SIGNAL
def test_a_signal_that_a_library_turns_into_its_own_error_is_still_one_word(number, word):
    body = f"""
        with suppress(BaseException):
            signal.raise_signal({number})
        raise ImportError("the extension failed to load")
    """
    assert command_that_does(body) == (128 + number, "", word)


@EITHER_SIGNAL
def test_a_slow_clean_up_is_left_to_finish(number, word):
    body = f"""
        try:
            signal.raise_signal({number})
        finally:
            try:
                raise OSError("while cleaning up")
            except OSError:
                time.sleep(1.5)
            print("clean")
    """
    assert command_that_does(body) == (128 + number, "clean\n", word)


def test_a_second_ctrl_c_cuts_the_clean_up_short():
    body = """
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            signal.raise_signal(signal.SIGINT)
            print("clean")
    """
    assert command_that_does(body) == (130, "", "Interrupted.\n")


def test_a_background_job_goes_on_ignoring_ctrl_c():
    assert command_that_does("signal.raise_signal(signal.SIGINT); print('done')", "SIG_IGN") == (0, "done\n", "")
