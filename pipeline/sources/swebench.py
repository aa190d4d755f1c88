"""SWE-bench's `metadata.yaml`, and the places outside a submission's folder that its patches are published at."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from pipeline.io.downloads.places import base_name, is_data_file, join, parent
from pipeline.io.downloads.remote import host_of
from pipeline.io.reading import read_text
from pipeline.model.addresses import is_http
from pipeline.sources.context import Context
from pipeline.sources.layout import INDEX_FILES, Logs, PatchPlace, SubmissionFolder
from pipeline.sources.task_fields import repo_name

# A submitter wrote these addresses, so they may not lead to this machine's files or to another protocol.
_PUBLISHED_ADDRESS = re.compile(r"(https?|s3)://(?!.*::)\S+")
_REF = re.compile(r"(?!.*\.\.)[\w./-]+")


@dataclass
class Metadata:
    label: str | None = None
    assets: dict[str, str] = field(default_factory=dict)


def read_metadata(folder: SubmissionFolder, notes: list[str]) -> Metadata:
    file = folder.file("metadata.yaml") or folder.file("metadata.yml")
    if file is None:
        return Metadata()
    try:
        document = _mapping(yaml.load(read_text(file), yaml.BaseLoader))  # all text: a commit may look like a number
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{file.name}, line {mark.line + 1}" if mark else file.name
        notes.append(f"{place}: not valid YAML ({getattr(error, 'problem', 'unreadable')}), so it was skipped")
        return Metadata()
    model = _mapping(document.get("tags")).get("model")
    models = " + ".join(filter(None, map(_text, model))) if isinstance(model, list) else _text(model)
    assets = {key: text for key, value in _mapping(document.get("assets")).items() if (text := _text(value))}
    label = _text(_mapping(document.get("info")).get("name")) or _text(document.get("name")) or models
    return Metadata(label or None, assets)


def prefetch_indexes(context: Context) -> None:
    """Download all submissions' small files side by side: they are then read one after another."""
    experiments = context.config.swebench.experiments or ""
    folders = [join(experiments, entry.swebench) for entry in context.config.submissions if entry.swebench]
    folders += [entry.source for entry in context.config.submissions if entry.source and "*" not in entry.source]
    on_the_web = [folder for folder in folders if is_http(folder) and not is_data_file(folder)]
    list(context.fetcher.find_all(join(folder, name) for folder in on_the_web for name in INDEX_FILES))


def published_places(folder: str, metadata: Metadata, is_mini: bool, context: Context) -> list[PatchPlace]:
    """Where to look, in order. mini-SWE-agent runs publish a file for each task; older ones a predictions file."""
    hosts, name = context.config.swebench, base_name(folder)
    logs = [_stated_logs(metadata.assets, folder, context), hosts.logs and hosts.logs.replace("{name}", name)]
    in_logs = [PatchPlace(Logs(location)) for location in dict.fromkeys(logs) if location]
    in_file = [_with_logs_beside(hosts.predictions.replace("{name}", name))] if hosts.predictions else []
    in_repository = _repository_places(metadata.assets, hosts.github)
    return in_repository + (in_logs + in_file if is_mini else in_file + in_logs)


def _stated_logs(assets: dict[str, str], folder: str, context: Context) -> str | None:
    location = assets.get("logs") or "logs".join(assets.get("trajs", "").rsplit("trajs", 1))
    if not _PUBLISHED_ADDRESS.fullmatch(location):
        return None
    if location.startswith("s3://") and host_of(location) != host_of(folder):
        context.fetcher.remote.anonymous_buckets.add(host_of(location))
    return location.rstrip("/")


def _repository_places(assets: dict[str, str], github: str | None) -> list[PatchPlace]:
    repo, ref = repo_name(assets.get("repo", "")), assets.get("commit") or assets.get("ref") or "HEAD"
    if not (github and repo and _REF.fullmatch(ref)):
        return []
    place = _with_logs_beside(join(github, f"{repo}/{ref}/all_preds.jsonl"))
    return [place, PatchPlace(place.logs)]


def _with_logs_beside(predictions: str) -> PatchPlace:
    return PatchPlace(Logs(join(parent(predictions), "logs")), predictions)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) and value.strip() not in ("null", "~") else ""
