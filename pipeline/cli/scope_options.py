"""The flags that choose files and languages, for the commands that read a team's own repository."""

from functools import partial

import click

from parsimony.languages import LANGUAGES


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
