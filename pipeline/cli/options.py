"""Options that several commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from parsimony.languages import LANGUAGES
from pipeline.cli.output import FORMATS
from pipeline.model.defaults import ATTEMPT_SECONDS, LONGEST_ATTEMPT_SECONDS
from pipeline.model.variant import BASELINES, LARGEST_COUNT, Variant

_Command = Callable[..., Any]


def count_option(flag: str, default: int, help: str, least: int = 0) -> Callable[[_Command], _Command]:
    """An option that takes a whole number."""
    counts = click.IntRange(least, LARGEST_COUNT)
    return click.option(flag, type=counts, default=default, show_default=True, metavar="N", help=help)


format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(FORMATS),
    default="table",
    show_default=True,
    help="How to print the rows.",
)

cache_option = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where clones, downloads and parsers are kept.  [default: $PARSIMONY_CACHE, or your user cache folder]",
)
repo_url_option = click.option(
    "--repo-url", metavar="TEMPLATE", help="Where repositories are, with {owner} and {name}."
)
offline_option = click.option("--offline", is_flag=True, help="Download and fetch nothing; use what the cache holds.")

# Writing a run.

workers_option = click.option(
    "--workers",
    type=click.IntRange(min=0),
    metavar="N",
    help="How many shards are measured at once; 0 stays in this process. [default: every core]",
)
overwrite_option = click.option(
    "--overwrite",
    is_flag=True,
    help="Replace a run of something else in --out. Other files are never touched.",
)
attempt_timeout_option = click.option(
    "--attempt-timeout",
    type=click.IntRange(min=1, max=LONGEST_ATTEMPT_SECONDS),
    default=ATTEMPT_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="An attempt that takes longer gets the status worker_failed.",
)

# Variants of the ranking.

baseline_option = click.option(
    "--baseline",
    type=click.Choice(BASELINES),
    default=Variant.baseline,
    show_default=True,
    help="Compare with the other submissions, or with the reference patches.",
)
min_peers_option = count_option(
    "--min-peers", Variant.min_peers, "Count a task only if N other ranked submissions solved it.", least=1
)
min_tasks_option = count_option(
    "--min-tasks", Variant.min_tasks, "Give no rank to a submission with fewer shared tasks."
)
strict_option = click.option(
    "--strict",
    is_flag=True,
    help="Count as upstream does: no repair but final_newline or offset, empty patches too, and its narrower ranges.",
)
guarded_option = click.option(
    "--guarded", is_flag=True, help="Count net_units_guarded, and leave out attempts flagged hardcoded_test_input."
)

# Input files.

encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of text files that have no byte-order mark, such as cp1252. [default: UTF-8]"
)
threshold_option = click.option(
    "--threshold", type=float, metavar="REWARD", help="The least reward in a table that counts as resolved."
)


# Where a run's original inputs are now.
input_options = [
    click.option("--config", metavar="CONFIG", help="Where the inputs are now. [default: as the run recorded]"),
    repo_url_option,
    cache_option,
    offline_option,
]


# The files and languages of a team's own repository.


def _globs(context: click.Context, parameter: click.Parameter, globs: tuple[str, ...]) -> tuple[str, ...]:
    """A shell completes `./src`, which a .gitignore file writes as `/src`."""
    return tuple("*" if glob in (".", "./") else glob[1:] if glob.startswith("./") else glob for glob in globs)


_glob_option = partial(click.option, multiple=True, metavar="GLOB", callback=_globs)

language_option = click.option(
    "--language",
    "languages",
    type=click.Choice(LANGUAGES, case_sensitive=False),
    multiple=True,
    help="Measure only this language; repeat it for several.  [default: every language touched]",
)
path_option = _glob_option("--path", "only", help="Count only the files that match; repeat it for several.")
include_option = _glob_option("--include", help="Also count these source files, which the rules exclude.")
exclude_option = _glob_option("--exclude", help="Do not count these files.")
