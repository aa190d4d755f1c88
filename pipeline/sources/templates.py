"""Finds the files that a path with {task}, {attempt} and * stands for."""

import re

from parsimony.core.errors import InputError
from pipeline.io.locations import is_hidden, join
from pipeline.model.addresses import is_http, without_secrets
from pipeline.sources.context import Context

_PLACEHOLDER = re.compile(r"(\{task\}|\{attempt\}|\*)")


def is_template(location: str) -> bool:
    return "{task}" in location


def split_template(template: str) -> tuple[str, str]:
    """The folder above the first placeholder, and the rest. A web address's query stays with the folder."""
    path, mark, query = template.partition("?") if is_http(template) else (template, "", "")
    folder = _PLACEHOLDER.split(path)[0].rpartition("/")[0]
    return folder + mark + query, path[len(folder) + 1 :]


def template_files(template: str, key: str, context: Context) -> list[tuple[str, int, str]]:
    """The task, attempt and location of each file of the config's `key`. On a web server, of each that may be there."""
    folder, rest = split_template(template)
    shown, names = without_secrets(template), context.fetcher.list_files(folder)
    if names is None:
        if set(_PLACEHOLDER.findall(rest)) != {"{task}"}:
            raise InputError(f"{shown}: a web server cannot be listed, so the path in `{key}` can have only {{task}}")
        plain = [task_id for task_id in context.tasks if not {"", ".", ".."} & {*task_id.split("/")}]
        return [(task_id, 1, join(folder, rest.replace("{task}", task_id))) for task_id in plain]
    patterns = [_pattern(rest, task) for task in (".+?", ".+")]  # beside a *, an id may end early or late
    files = []
    for name in names:
        if not is_hidden(name) and (matches := [match for each in patterns if (match := each.fullmatch(name))]):
            match = max(matches, key=lambda match: context.task_id(match["task"]) in context.known_ids)
            files.append((context.task_id(match["task"]), int(match.groupdict().get("attempt", 1)), join(folder, name)))
    if not files:
        raise InputError(f"{shown} matches no file; correct `{key}` in the config")
    return files


def _pattern(template: str, task: str) -> re.Pattern[str]:
    forms = {"{task}": f"(?P<task>{task})", "{attempt}": "(?P<attempt>[0-9]{1,9})", "*": "[^/]*"}
    pattern = ""
    for part in _PLACEHOLDER.split(template):
        pattern += forms.get(part) or re.escape(part)
        if part in ("{task}", "{attempt}"):
            forms[part] = f"(?P={part[1:-1]})"
    return re.compile(pattern)
