"""Tells a page's reader how to make the same run on another machine."""

import re
import shlex
from typing import Any

import tomli_w

from pipeline.model.addresses import without_secrets
from pipeline.query import Run, Variant
from pipeline.report.redaction import Redactor

_CONFIG = "config.toml"
_PUBLISHED = ("https://", "http://", "s3://", "gs://", "hf://")
_MOST_FILES = 12
_LOCAL_FILES = "Local files are named without their folders."


def how_to_repeat(run: Run, usual: Variant, has_code: bool, redact: Redactor) -> dict[str, Any]:
    """The `commands`, their `config`, a `remark`, and what to call the `run`."""
    folder = "runs/" + (re.sub(r"[^\w.-]+", "-", run.manifest.name).strip(".-") or "run")
    recipes = {
        "benchmark": _benchmark_recipe,
        "import": _import_recipe,
        "merge": _import_recipe,
        "history": _history_recipe,
    }
    make, config, remark = recipes[run.manifest.kind](run, redact)
    published = without_secrets(run.folder.url) if run.folder.url.startswith(_PUBLISHED) else None
    ranking = [
        f"--{name.replace('_', '-')}={getattr(usual, name)}"
        for name in ("min_peers", "min_tasks")
        if getattr(usual, name) != getattr(Variant, name)
    ]
    commands = [
        [*make, "--out", folder],
        ["verify", folder, "--against", published] if published else ["status", folder],
        ["report", folder, *ranking, *["--code"] * has_code, "--out", "index.html"],
    ]
    check = "`verify` compares your run with this one." if published else "`status` prints the digest to compare."
    return {
        "commands": [shlex.join(["parsimony", *command]) for command in commands],
        "config": tomli_w.dumps(_without_nulls(config)),
        "remark": f"{check} {remark}",
        "run": shlex.quote(published or folder),
    }


_Recipe = tuple[list[str], dict[str, Any], str]


def _benchmark_recipe(run: Run, redact: Redactor) -> _Recipe:
    config = {key: value for key, value in run.manifest.config.items() if key != "output"}
    return ["run", _CONFIG], redact.config(config), _LOCAL_FILES


def _import_recipe(run: Run, redact: Redactor) -> _Recipe:
    names = [redact.location(location) for location in run.manifest.config.get("sources") or run.manifest.inputs]
    remark = _LOCAL_FILES
    if not 0 < len(names) <= _MOST_FILES:
        names, remark = ["FILES"], "The run's manifest lists the FILES."
    language = run.manifest.config.get("language", "python")
    options = ["--language", language] * (language != "python")
    if (threshold := run.manifest.config.get("threshold")) is not None:
        options += ["--threshold", str(threshold)]
    return [run.manifest.kind, *names, *options], {}, remark


def _history_recipe(run: Run, redact: Redactor) -> _Recipe:
    spec = run.manifest.config
    command = ["history", redact.location(spec.get("repo", "REPO"))]
    for flag, key in (("--branch", "tip"), ("--since", "since"), ("--until", "until")):
        command += [flag, spec[key]] if spec.get(key) else []
    for language in spec.get("languages", []):
        command += ["--language", language]
    config = {key: spec[key] for key in ("name", "marks", "ignore_marks", "bots", "scope") if spec.get(key)}
    command += ["--config", _CONFIG] if config else []
    remark = "A local repository is named without its folder."
    if spec.get("overrides"):
        command += ["--overrides", "overrides.csv"]
        remark += " The run's manifest lists the overrides."
    return command, config, remark


def _without_nulls(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
