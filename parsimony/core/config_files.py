"""Reads a TOML config into its model. A fault becomes one message, with the line, the key and the fix."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from parsimony.core.errors import InputError

_SYNTAX_FIXES = {
    "\\": "write paths with /, and patterns in single quotes",
    "\u00a0": "replace the no-break space with a plain one",
    "\u201c": "use straight quotes",
    "```": "remove the Markdown fence",
}

Model = TypeVar("Model", bound=BaseModel)
_Sections = dict[str, tuple[str, type[BaseModel]]]  # by dotted key: the heading, such as [[marks]], and the model


def parse_toml(text: str, file: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        fixes = (fix for sign, fix in _SYNTAX_FIXES.items() if sign in line)
        fix = next(fixes, "write each key once, with its text in quotes")
        raise InputError(f"{file} is not valid TOML: {error}; {fix}") from error


def validate_config(
    model: type[Model],
    values: object,
    file: str,
    text: str = "",
    context: object = None,
    *,
    section: str = "",
    hints: Mapping[str, str] | None = None,
) -> Model:
    """Returns `values` as the model.

    `text` is the file's, in which a fault's line is looked up.
    `section` is where the values stand in the file, such as "tool.parsimony.review".
    `hints` maps a regular expression for unknown keys to what the user should do instead.
    """
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        # A misspelt key also shows as a missing one: the misspelling is the cause.
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
    place = (*filter(None, section.split(".")), *first["loc"])
    keys = [part for part in place if isinstance(part, str) and part != "[key]"]
    line = _line_of(place, text)
    problem = _explain(first, keys, _sections(model, section, f"[{section}]" if section else ""), hints or {})
    raise InputError(f"{file}{f', line {line}' if line else ''}: {problem}")


def _sections(model: type[BaseModel], key: str, heading: str) -> _Sections:
    sections = {key: (heading, model)}
    for name, field in model.model_fields.items():
        inner = f"{key}.{name}".lstrip(".")
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                sections |= _sections(
                    kind, inner, f"[[{inner}]]" if get_origin(field.annotation) is list else f"[{inner}]"
                )
    return sections


def _explain(error: ErrorDetails, keys: list[str], sections: _Sections, hints: Mapping[str, str]) -> str:
    key, parent = ".".join(keys), ".".join(keys[:-1])
    heading = sections[key][0] if key in sections else None
    match error["type"]:
        case "extra_forbidden":
            hint = next((hint for pattern, hint in hints.items() if re.fullmatch(pattern, keys[-1])), None)
            return f"unknown key `{key}`; {hint or _suggestion(keys[-1], parent, sections)}"
        case "missing" if heading:
            needed = [f"`{name}`" for name, field in sections[key][1].model_fields.items() if field.is_required()]
            return f"`{key}` is missing; add {heading}" + (f" with {' and '.join(needed)}" if needed else "")
        case "missing":
            return f"`{key}` is missing; add it"
        case "value_error":
            return f"{f'this {heading}' if heading else f'`{key}`' if key else 'the config'} {error['ctx']['error']}"
        case "list_type" if heading:
            return f"write {heading}, with two brackets, above each entry"
        case "model_type" if heading:
            return f"`{key}` should be a section: write {heading}"
        case "string_pattern_mismatch" if parent in sections:
            if form := sections[parent][1].model_fields[keys[-1]].description:
                return f"`{key}` should be {form}"
    return f"`{key}` {error['msg'].removeprefix('Input ').removeprefix('String ')}"


def _suggestion(name: str, parent: str, sections: _Sections) -> str:
    known = list(sections[parent][1].model_fields)
    homes = [heading for heading, model in sections.values() if name in model.model_fields]
    if "" in homes and name not in sections:
        return "move it to the top of the file, above the first section"
    swapped = [key for key in known if sorted(key) == sorted(name.lower())]
    if close := swapped or difflib.get_close_matches(name.lower(), known, 1, 0.7):
        return f"did you mean `{close[0]}`?"
    if any(homes):
        return f"it belongs under {' or '.join(filter(None, homes))}"
    return f"the keys here are {', '.join(known)}"


def _line_of(place: tuple[int | str, ...], text: str) -> int | None:
    """The line of a key, or of the nearest section around it. tomllib keeps no positions."""
    start, line = 0, None
    for part, following in zip(place, (*place[1:], None), strict=False):
        if isinstance(part, str):
            key = "[\"']?" + re.escape(part).replace("_", "[-_]") + "[\"']?"
            matches = list(re.compile(rf"^[ \t]*\[*[ \t]*([\w-]+\.)*{key}[ \t]*[\].=]", re.M).finditer(text, start))
            if isinstance(following, int):
                matches = [match for match in matches if match[0].endswith("]")][following:] or matches
            if matches:
                start = matches[0].start()
                line = text.count("\n", 0, start) + 1
    return line
