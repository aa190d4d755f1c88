"""The flags that choose files and languages, for the commands that read a team's own repository."""

import click

from parsimony.languages import LANGUAGES

language_option = click.option(
    "--language",
    "languages",
    type=click.Choice(LANGUAGES, case_sensitive=False),
    multiple=True,
    help="Measure only this language; repeat it for several.  [default: every language touched]",
)
path_option = click.option(
    "--path", "only", multiple=True, metavar="GLOB", help="Count only the files that match; repeat it for several."
)
include_option = click.option(
    "--include", multiple=True, metavar="GLOB", help="Also count these source files, which the rules exclude."
)
exclude_option = click.option("--exclude", multiple=True, metavar="GLOB", help="Do not count these files.")
