"""Reads a TOML config into its model. A fault becomes one message, with the line, the key and the fix."""

import difflib
import re
import tomllib
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from parsimony.core.errors import InputError

_SYNTAX_FIXES = {
    "\\": "write paths with /, or in single quotes",
    "\u00a0": "replace the no-break space with a plain one",
    "\u201c": "use straight quotes",
    "```": "remove the Markdown fence",
}


Model = TypeVar("Model", bound=BaseModel)


def parse_toml(text: str, file: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(_describe_syntax(error, file, text)) from error


def validate_config(model: type[Model], values: object, file: str, text: str = "", context: object = None) -> Model:
    """Returns `values` as the model. `text` is the file's, in which a fault's line is looked up."""
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        raise InputError(_describe(error, model, file, text)) from None


def _describe_syntax(error: tomllib.TOMLDecodeError, file: str, text: str) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    fixes = (fix for sign, fix in _SYNTAX_FIXES.items() if sign in line)
    return f"{file} is not valid TOML: {error}; {next(fixes, 'write each key once, with its text in quotes')}"


def _describe(error: ValidationError, root: type[BaseModel], file: str, text: str) -> str:
    # A misspelt key also shows as a missing one: the misspelling is the cause.
    first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
    line = _line_of(first["loc"], text)
    return f"{file}{f', line {line}' if line else ''}: {_explain(first, root)}"


def _explain(error: ErrorDetails, root: type[BaseModel]) -> str:
    keys = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    key = ".".join(keys)
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key `{key}`; {_suggestion(keys, root)}"
        case "missing":
            return f"`{key}` is missing; add " + ("[tasks] with a `source`" if key == "tasks" else "it")
        case "value_error":
            return f"{f'this [[{key}]]' if key else 'the config'} {error['ctx']['error']}"
        case "list_type" if key == "submissions":
            return "write [[submissions]], with two brackets, above each submission"
        case "model_type":
            return f"`{key}` should be a section: write {'[[submissions]]' if key == 'submissions' else f'[{key}]'}"
        case "string_pattern_mismatch":
            return f"`{key}` should be " + ('a version such as "3.14"' if key == "python" else "7 to 64 hex digits")
    return f"`{key}` {error['msg'].removeprefix('Input ').removeprefix('String ')}"


def _suggestion(keys: list[str], root: type[BaseModel]) -> str:
    sections = {"": root}
    for name, field in root.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                sections[name] = kind
    known = list(sections[".".join(keys[:-1])].model_fields)
    if keys[-1] in root.model_fields and keys[-1] not in sections:
        return "move it to the top of the file, above the first section"
    swapped = [name for name in known if sorted(name) == sorted(keys[-1].lower())]
    if close := swapped or difflib.get_close_matches(keys[-1].lower(), known, 1, 0.7):
        return f"did you mean `{close[0]}`?"
    homes = [f"[{name}]" for name, section in sections.items() if name and keys[-1] in section.model_fields]
    if homes:
        return f"it belongs under {' or '.join(homes).replace('[submissions]', '[[submissions]]')}"
    return f"the keys here are {', '.join(known)}"


def _line_of(place: tuple[int | str, ...], text: str) -> int | None:
    """The line of a key, or of the nearest section around it. tomllib keeps no positions."""
    start, line = 0, None
    for part, following in zip(place, (*place[1:], None), strict=False):
        if isinstance(part, str):
            pattern = re.compile(rf"^[ \t]*\[*[ \t]*[\"']?{re.escape(part)}[\"']?[ \t]*[\].=]", re.MULTILINE)
            matches = list(pattern.finditer(text, start))
            if part == "submissions" and isinstance(following, int):
                matches = matches[following:]
            if matches:
                start = matches[0].start()
                line = text.count("\n", 0, start) + 1
    return line
