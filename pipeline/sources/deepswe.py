"""DeepSWE's published trials: `trials.json` lists them, and `release.json` says where their patches are."""

import difflib
import fnmatch
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetched, Fetcher
from pipeline.io.downloads.remote import ForbiddenError, UnavailableError
from pipeline.io.locations import join, local_path
from pipeline.io.reading import InputFile, Record, read_json, read_records
from pipeline.model.addresses import is_http
from pipeline.model.benchmark import Attempt, Outcome
from pipeline.model.names import short_name
from pipeline.sources.context import Context
from pipeline.sources.layouts.harbor import numbered_trials
from pipeline.sources.layouts.swebench import published_address

_REQUIRED = ["config", "task_name", "trial_name", "outcome"]
_FIELDS = [*_REQUIRED, "started_at", "has_model_patch", "model", "reasoning_effort", "harness", "cost_usd"]
_SAMPLES = 8  # trials outside the run that are tried before a host is said to refuse every patch
_OUTCOMES: dict[str | None, Outcome] = {"pass": "resolved", "fail": "failed"}


class Release:
    """The trials of one release, by configuration."""

    def __init__(self, context: Context) -> None:
        folder = context.config.deepswe.artifacts or ""
        release = context.fetcher.require(join(folder, "release.json"), "artifacts")
        self._pattern = _patch_pattern(release, folder, context.fetcher)
        self._file = context.fetcher.require(join(folder, "trials.json"), "artifacts")
        self._trials: dict[str, list[Record]] = defaultdict(list)
        for trial in read_records(self._file, _FIELDS, required=_REQUIRED):
            self._trials[short_name(trial.text("config"))].append(trial)

    def read_entry(self, context: Context) -> Iterator[Attempt]:
        name, wanted = context.entry.name, short_name(context.entry.deepswe or "")
        configs = sorted(config for config in self._trials if fnmatch.fnmatchcase(config, wanted))
        if not configs:
            close = difflib.get_close_matches(wanted, self._trials, 1)
            fix = f"did you mean {close[0]!r}?" if close else "correct `deepswe` in the config"
            raise InputError(f"{self._file.name} has no trials of {wanted!r}; {fix}")
        for config in configs:
            first = self._trials[config][0]
            model, effort = first.optional_text("model"), first.optional_text("reasoning_effort")
            label = f"{model} ({effort})" if model and effort else model
            origin = f"{config} of {self._file.name}"
            context.add_submission(name or config, origin, label, first.optional_text("harness"))
        return (attempt for config in configs for attempt in self._attempts(name or config, config, context))

    def _attempts(self, name: str, config: str, context: Context) -> Iterator[Attempt]:
        context.check_tasks(name, "trials", [trial.text("task_name") for trial in self._trials[config]])
        selected = [trial for trial in self._trials[config] if trial.text("task_name") in context.tasks]
        trials = list(numbered_trials(selected))
        patches = iter(self._patches(name, config, [trial for _, trial in trials if _has_patch(trial)], context))
        for number, trial in trials:
            outcome = _OUTCOMES.get(trial.optional_text("outcome"), "unknown")
            attempt = Attempt(name, trial.text("task_name"), None, outcome, number, trial.origin)
            attempt.cost_usd = trial.number("cost_usd")
            found = next(patches) if _has_patch(trial) else None
            if isinstance(found, UnavailableError):
                attempt.unavailable = str(found)
            elif found:
                attempt.patch = context.patch_in(found)
            yield attempt

    def _patches(self, name: str, config: str, trials: list[Record], context: Context) -> list[Fetched]:
        """The answer for each trial's patch. A 403 means "not published", but only from a host that gives others."""
        answers = list(context.fetcher.find_all(map(self._address, trials), holds_patches=True))
        is_served = any(isinstance(answer, InputFile) for answer in answers)
        if not is_served and any(isinstance(answer, ForbiddenError) for answer in answers):
            others = [trial for trial in self._trials[config] if trial.text("task_name") not in context.tasks]
            samples = map(self._address, islice(filter(_has_patch, others), _SAMPLES))
            is_served = any(isinstance(one, InputFile) for one in context.fetcher.find_all(samples, holds_patches=True))
        if is_served:
            return [None if isinstance(answer, ForbiddenError) else answer for answer in answers]
        if answers and not context.fetcher.dry_run:
            context.notes.append(f"{name}: the host gave none of its patches")
        return answers

    def _address(self, trial: Record) -> str:
        name = trial.text("trial_name")
        if "/" in name or "\0" in name or name in (".", ".."):
            raise trial.error("trial_name", "is not a plain name")
        return self._pattern.replace("{trial_name}", quote(name) if is_http(self._pattern) else name)


def _patch_pattern(release: InputFile, folder: str, fetcher: Fetcher) -> str:
    match read_json(release):
        case {"artifact_base_url": str(base), "artifact_patterns": {"model_patch": str(path)}} if (
            "{trial_name}" in path
        ):
            # Only a release on this machine may point at files on this machine.
            if address := published_address(base, folder, fetcher) or (local_path(folder) and base):
                return f"{address.rstrip('/')}/{path.lstrip('/')}"
    raise InputError(
        f"{release.name} needs a web or S3 address in `artifact_base_url`, and a path with {{trial_name}} in "
        "`artifact_patterns.model_patch`; check `artifacts` under [deepswe]"
    )


def _has_patch(trial: Record) -> bool:
    return trial.outcome("has_model_patch") != "failed"
