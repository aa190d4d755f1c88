"""Every command's flags and help. Its code, the `command` of a module here, is loaded only when it runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

import click

from parsimony.core.errors import InputError, ParsimonyError
from parsimony.review.choices import DEFAULT_LIMITS, FailOn, OpenAIApi, Provider
from pipeline.cli.options import (
    attempt_timeout_option,
    baseline_option,
    cache_option,
    count_option,
    encoding_option,
    exclude_option,
    format_option,
    guarded_option,
    include_option,
    input_options,
    language_option,
    min_peers_option,
    min_tasks_option,
    offline_option,
    overwrite_option,
    path_option,
    repo_url_option,
    strict_option,
    threshold_option,
    workers_option,
)
from pipeline.cli.output import FORMATS
from pipeline.model.defaults import HEAVIEST_TASKS, NAMED_ATTEMPTS, Limits

_Parameter = Callable[[Any], Any]

_FILE = click.Path(path_type=Path, readable=False)  # what is on disk does not matter if it is read from the base

_repo_option = click.option(
    "--repo", type=click.Path(path_type=Path), metavar="DIR", help="The repository.  [default: the current folder]"
)


def _command(
    name: str, help: str, *parameters: _Parameter, cls: type[click.Command] = click.Command, **settings: Any
) -> click.Command:
    command = cls(name, help=help, **{"callback": partial(_call, name, "command"), **settings})
    for add_to in parameters:
        add_to(command)
    return command


def _call(module: str, function: str, /, **options: Any) -> None:
    getattr(import_module(f"pipeline.cli.{module}"), function)(**options)


def _combining(name: str, help: str, metavar: str) -> click.Command:
    return _command(
        name,
        help,
        click.argument("files", metavar=metavar, nargs=-1, required=True),
        click.option("--out", metavar="RUN", required=True, help="Where the run goes: a folder or a URL."),
        click.option("--name", metavar="NAME", help="What to call the run. [default: the last part of RUN]"),
        click.option(
            "--language", metavar="L", default="python", show_default=True, help="Of table rows that state none."
        ),
        encoding_option,
        threshold_option,
        overwrite_option,
        format_option,
        callback=partial(_call, "import_and_merge", "command", kind=name),
    )


def _limit(name: str, metavar: str, help: str) -> _Parameter:
    """Returns the option for a limit of a review. Its default is applied later, since a config comes in between."""
    default = DEFAULT_LIMITS[name.replace("-", "_")]
    return click.option(f"--{name}", type=int, metavar=metavar, help=f"{help}  [default: {default}]")


class _Measure(click.Command):
    """Exit code 2 makes an agent work on, so under --stop-hook bad usage and bad input end with 1."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _never_code_2(any(arg.startswith("--stop-hook") for arg in args)):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _never_code_2(ctx.params["stop_hook"]):
            return super().invoke(ctx)


@contextmanager
def _never_code_2(is_stop_hook: bool) -> Iterator[None]:
    try:
        yield
    except (click.UsageError, InputError) as error:
        if is_stop_hook:
            raise ParsimonyError(error.format_message() if isinstance(error, click.UsageError) else error) from error
        raise


COMMANDS = [
    _command(
        "run",
        "Measure a benchmark, resuming if possible, and print its ranking.",
        click.argument("config_location", metavar="CONFIG"),
        click.option(
            "--out", metavar="RUN", help="Where the run goes: a folder or a URL. [default: the config's output]"
        ),
        repo_url_option,
        cache_option,
        workers_option,
        click.option("--address", metavar="RAY", help="Join this Ray cluster: HOST:PORT, or auto."),
        click.option("--dry-run", is_flag=True, help="Only print what would be fetched, measured and reused."),
        offline_option,
        click.option("--refresh", is_flag=True, help="Download again what the cache holds."),
        overwrite_option,
        attempt_timeout_option,
        format_option,
    ),
    _command(
        "rank",
        "Rank a run's submissions by the code that they add.",
        click.argument("url", metavar="RUN"),
        baseline_option,
        min_peers_option,
        min_tasks_option,
        strict_option,
        guarded_option,
        click.option(
            "--like-upstream",
            is_flag=True,
            help="Rank as upstream's site does: strict, against the reference patches if there are any, "
            "with its minimum.",
        ),
        click.option("--language", metavar="L", help="Show one board, or with `all` the ranking over all."),
        format_option,
    ),
    _command(
        "sql",
        "Query a run with DuckDB's SQL (`-` reads standard input). With no query, list the views and their columns.",
        click.argument("url", metavar="RUN"),
        click.argument("query", required=False),
        format_option,
    ),
    _command(
        "status",
        "Show a run's progress and coverage, why attempts were not measured, contradictions and flags.",
        click.argument("url", metavar="RUN"),
        format_option,
    ),
    _command(
        "measure",
        "Measure one patch (- is standard input), uncommitted work, or the commits of a branch.",
        click.argument("patch_file", metavar="[PATCH]", type=click.File("rb"), required=False),
        click.option("--repo", default=".", metavar="DIR", help="The repository.  [default: this folder]"),
        click.option("--staged", is_flag=True, help="Measure the index."),
        click.option("--worktree", is_flag=True, help="Measure the working tree, with its untracked files."),
        click.option("--head", metavar="REV", help="Measure the commits up to REV.  [default: HEAD]"),
        click.option(
            "--stop-hook", is_flag=True, help="Be a coding agent's stop hook: tell it once if it is over the budget."
        ),
        click.option(
            "--base",
            metavar="REV",
            help="What PATCH applies to, or the branch to compare with.  "
            "[default: the default branch for commits, else HEAD]",
        ),
        language_option,
        click.option(
            "--explain", is_flag=True, help="Show the units by definition and role, and beside their source lines."
        ),
        click.option(
            "--max-net", type=int, metavar="N", help="Exit with 1 if a language nets more, or cannot be measured."
        ),
        click.option("--max-churn", type=click.IntRange(0), metavar="N", help="The same, for a language's churn."),
        click.option("--max-total", type=int, metavar="N", help="The same, for the sum of the languages' net units."),
        click.option(
            "--require-budget", is_flag=True, help="Refuse to run if neither a flag nor the base sets a limit."
        ),
        click.option(
            "--tests", type=click.File("rb"), metavar="FILE", help="The test patch, for hardcoded_test_input."
        ),
        path_option,
        include_option,
        exclude_option,
        cache_option,
        format_option,
        cls=_Measure,
    ),
    _command(
        "init",
        "Write a config for a tasks file and a folder of submissions.\n\n"
        "SUBMISSIONS may also be one submission's folder, in any harness's layout, a predictions file, a table of "
        "attempts or a path like 'results/{task}/model.patch'. With no arguments, tasks.* and submissions/ of the "
        "working folder are used. A folder of upstream's records, in place of either, is measured again from the "
        "addresses in it. Nothing is written unless they can be read.",
        click.argument("tasks", required=False),
        click.argument("submissions", required=False),
        click.option(
            "--out",
            type=click.Path(dir_okay=False, path_type=Path),
            default="benchmark.toml",
            show_default=True,
            help="The config file to write.",
        ),
        repo_url_option,
        encoding_option,
        threshold_option,
        click.option("--force", is_flag=True, help="Replace the file if it exists."),
    ),
    _combining("import", "Make a run from published records or a table of measurements.", "FILE..."),
    _combining("merge", "Make one run of several runs, record files and tables.", "SOURCE..."),
    _command(
        "verify",
        "Check a run's hashes, and compare its figures with published ones or with a new measurement.",
        click.argument("url", metavar="RUN"),
        click.option(
            "--against",
            multiple=True,
            metavar="REF...",
            help="Compare with digests, or with runs, manifests, SHA256SUMS, upstream's records, tables or boards: "
            "files, folders, globs or URLs.",
        ),
        click.option("--language", type=str.lower, metavar="L", help="The language of a board that names none."),
        encoding_option,
        threshold_option,
        click.option("--recompute", metavar="N|all", help="Measure this many rows again from the original inputs."),
        click.option(
            "--seed", type=int, default=0, show_default=True, metavar="N", help="Chooses the rows of --recompute."
        ),
        *input_options,
        workers_option,
        click.option(
            "--limit",
            type=click.IntRange(min=0),
            default=NAMED_ATTEMPTS,
            show_default=True,
            metavar="N",
            help="Name at most N attempts of each kind; 0 names them all.",
        ),
        format_option,
        context_settings={"allow_extra_args": True},
    ),
    _command(
        "bundle",
        "Write everything that is needed to repeat a run offline.",
        click.argument("url", metavar="RUN"),
        click.option("--out", metavar="DIR", required=True, help="Where the bundle goes: a new folder, or a URL."),
        click.option("--overwrite", is_flag=True, help="Replace a bundle that was changed, or is of something else."),
        *input_options,
    ),
    _command(
        "compare",
        "Compare two submissions, by name or label, on the tasks that both solved.\n\n"
        "A side may also be '(human)', the reference patches, or '(peers)', the mean of the other ranked "
        "submissions.",
        click.argument("url", metavar="RUN"),
        click.argument("a"),
        click.argument("b"),
        click.option("--language", type=str.lower, metavar="L", help="Compare on one board only."),
        strict_option,
        guarded_option,
        count_option("--top", HEAVIEST_TASKS, "How many of the tasks that weigh most to list."),
        format_option,
    ),
    _command(
        "explain",
        "Say where a submission's ratio comes from. With a task, show what it added there, line by line.",
        click.argument("url", metavar="RUN"),
        click.argument("submission"),
        click.argument("task", required=False),
        click.option("--language", type=str.lower, metavar="L", help="Explain one board only."),
        baseline_option,
        min_peers_option,
        strict_option,
        count_option("--top", HEAVIEST_TASKS, "How many of the tasks that weigh most to list.", least=1),
        *input_options,
        format_option,
    ),
    _command(
        "report",
        "Write a run as one HTML page that loads nothing from the network.",
        click.argument("url", metavar="RUN"),
        click.option("--out", required=True, metavar="FILE.html", help="Where the page goes: a path or a URL."),
        min_peers_option,
        min_tasks_option,
        count_option(
            "--max-attempts", Limits.max_attempts, "List tasks up to this many attempts. Rankings always use them all."
        ),
        count_option(
            "--max-compared", Limits.max_compared, "Compare the first N submissions of each board with each other."
        ),
        click.option("--code", is_flag=True, help="Also put in the changed lines, read again from the run's inputs."),
        count_option(
            "--max-code", Limits.max_code, "With --code, put in tasks up to this many added and deleted units."
        ),
        *input_options,
    ),
    _command(
        "history",
        "Measure the changes that a repository accepted, by the model that wrote them. REPO is a folder or a URL.",
        click.argument("repo"),
        click.option("--out", required=True, metavar="RUN", help="Where the run goes: a folder or a URL."),
        overwrite_option,
        click.option("--branch", metavar="REV", help="The branch whose changes are measured.  [default: HEAD]"),
        click.option("--since", metavar="DATE", help="Only changes accepted on or after this date."),
        click.option("--until", metavar="DATE", help="Only changes accepted on or before this date."),
        language_option,
        path_option,
        include_option,
        exclude_option,
        click.option(
            "--config", "config_file", metavar="FILE", help="A TOML file with your own marks, bots and scope."
        ),
        click.option("--overrides", metavar="FILE", help="A CSV of commit and model, which wins over any mark."),
        click.option("--trend", is_flag=True, help="Print every month's figures instead of the summary."),
        cache_option,
        workers_option,
        attempt_timeout_option,
        format_option,
    ),
    _command(
        "review",
        "Have a model review the current branch's diff, blind to what its author said.",
        _repo_option,
        click.option(
            "--base", metavar="REV", help="What the branch will be merged into.  [default: the default branch]"
        ),
        click.option(
            "--provider", type=click.Choice(get_args(Provider)), help="Whose API to use. With none, nothing is sent."
        ),
        click.option("--model", metavar="NAME", help="The reviewing model."),
        click.option("--base-url", metavar="URL", help="Another server, such as llama.cpp, vLLM or Ollama."),
        click.option(
            "--openai-api",
            type=click.Choice(get_args(OpenAIApi)),
            help="[default: responses for OpenAI's own service, else chat]",
        ),
        click.option(
            "--config", type=_FILE, metavar="FILE", help="Settings, in TOML. In the repository, read from the base."
        ),
        click.option(
            "--criteria",
            type=_FILE,
            metavar="FILE",
            help="Acceptance criteria, or - for standard input. If committed, read from the base.",
        ),
        click.option(
            "--exclude", metavar="GLOB", multiple=True, help="Files that are not sent, as in .gitignore. Repeatable."
        ),
        click.option("--state", type=_FILE, metavar="DIR", help="Where rounds are kept.  [default: under .git]"),
        click.option(
            "--test-command", metavar="COMMAND", help="Run this in a throwaway checkout, and pass on its result."
        ),
        click.option(
            "--fail-on",
            type=click.Choice(get_args(FailOn)),
            help="The least severity that exits with 1.  [default: should-fix]",
        ),
        click.option("--reset", is_flag=True, help="Forget this branch's rounds and stored results first."),
        _limit("max-turns", "N", "Requests for each part of the diff."),
        _limit("max-tokens", "N", "Tokens in and out for the whole review."),
        _limit("max-answer-tokens", "N", "Tokens in one answer, with its thinking."),
        _limit("part-size", "N", "Characters of diff in one part."),
        _limit("timeout", "SECONDS", "For one request, and for the test command."),
        _limit("retries", "N", "For a request that fails."),
        click.option(
            "--format", "output_format", type=click.Choice((*FORMATS, "rdjsonl")), default="table", show_default=True
        ),
        cls=click.Group,
        invoke_without_command=True,
        subcommand_metavar="[init]",
        commands=[
            _command(
                "init",
                "Write the reviewer's definition, .claude/agents/diff-reviewer.md.",
                _repo_option,
                click.option("--force", is_flag=True, help="Replace a file that differs from the built-in reviewer."),
                callback=partial(_call, "review", "init"),
            )
        ],
    ),
    _command(
        "setup",
        "Install the pinned JavaScript and TypeScript parser with npm, and print its folder.",
        click.argument("parser", type=click.Choice(["typescript"])),
        cache_option,
    ),
]
