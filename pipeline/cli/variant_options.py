"""The flags that choose a variant of the ranking."""

import click

from pipeline.query import Variant

LARGEST_COUNT = 2**31 - 1

min_peers_option = click.option(
    "--min-peers",
    type=click.IntRange(1, LARGEST_COUNT),
    default=Variant.min_peers,
    show_default=True,
    metavar="N",
    help="Count a task only if N other ranked submissions solved it.",
)
min_tasks_option = click.option(
    "--min-tasks",
    type=click.IntRange(0, LARGEST_COUNT),
    default=Variant.min_tasks,
    metavar="N",
    help="Give no rank to a submission with fewer shared tasks.",
)
