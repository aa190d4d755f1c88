"""The `parsimony` command: how every subcommand starts, and how an error ends it."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from typing import Any

import click

from parsimony.core.errors import ParsimonyError
from pipeline.cli.commands import COMMANDS
from pipeline.cli.output import note
from pipeline.cli.signals import ending_on_signals
from pipeline.model.addresses import without_secrets


class _Commands(click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Run as the process's program. Looking for garbage, and freeing each module at the end, only cost it time."""
        gc.set_threshold(50_000)
        codes: list[object] = []
        atexit.register(_leave, codes)  # first, so it runs after the handlers of all that a command loads
        try:
            return super().__call__(*arguments, **options)
        except SystemExit as end:
            codes.append(end.code)
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # Read when NumPy loads. Its threads wait by spinning, which takes cores from DuckDB and the workers.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            with ending_on_signals():
                return super().invoke(ctx)
        except click.UsageError as error:  # it repeats the arguments
            if (message := without_secrets(error.format_message())) == error.format_message():
                raise
            raise click.UsageError(message, error.ctx) from None
        except ParsimonyError as error:
            note(f"Error: {without_secrets(str(error))}")
            ctx.exit(error.exit_code)
        except BrokenPipeError:
            # The reader has seen enough, as `head` does. Python would complain again while flushing at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(141)
        except OSError as error:
            note(f"Error: {without_secrets(str(error))}")
            ctx.exit(1)


def _leave(codes: list[object]) -> None:
    if codes and isinstance(codes[0], int):
        with suppress(OSError, ValueError, AttributeError):  # Python's own exit deals with a broken or closed stream
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(codes[0])


@click.group(
    cls=_Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120}
)
@click.version_option(package_name="parsimony-pipeline", prog_name="parsimony")
def main() -> None:
    """Measure how much code AI agents add to solve a task."""
