"""Makes Ctrl-C and SIGTERM end a command, whatever the code that they land in does with an exception."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

_REPEAT_SECONDS = 0.5


@contextmanager
def ending_on_signals() -> Iterator[None]:
    """A signal raises KeyboardInterrupt in the block, which then ends with one word and the signal's exit code.

    Native code and finalizers swallow exceptions, so the signal is repeated until the block has ended.
    """
    received: list[int] = []
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(_REPEAT_SECONDS):
            signal.pthread_kill(main_thread, signal.SIGTERM)

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            repeater.start()
        if not ended.is_set() and (number == signal.SIGINT or not _is_cleaning_up()):
            raise KeyboardInterrupt

    main_thread, repeater = threading.get_ident(), threading.Thread(target=repeat, daemon=True)
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            is_background_job = signal.getsignal(signal.SIGINT) == signal.SIG_IGN
            for number in [signal.SIGTERM] if is_background_job else [signal.SIGINT, signal.SIGTERM]:
                handlers.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            yield
        except KeyboardInterrupt:
            received.append(signal.SIGINT)  # counts only if no signal came first
        finally:
            ended.set()
            if repeater.is_alive():
                repeater.join()
            if received:  # whatever a library has made of the exception meanwhile
                click.echo("Interrupted." if received[0] == signal.SIGINT else "Terminated.", err=True)
                raise click.exceptions.Exit(128 + received[0])


def _is_cleaning_up() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
