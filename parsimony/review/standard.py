"""The reviewer's definition: a Claude Code subagent file, whose body is the prompt."""

import re
from importlib.resources import files
from pathlib import Path

import yaml

from parsimony.core.errors import InputError
from parsimony.review.base_files import BaseFiles, Document

REVIEWER_FILE = ".claude/agents/diff-reviewer.md"

_DEFINITION = re.compile(r"\s*---[ \t]*\n(?P<front>.*?)^---[ \t]*$(?P<prompt>.*)", re.DOTALL | re.MULTILINE)


def built_in_definition() -> str:
    return files("parsimony.review").joinpath("diff-reviewer.md").read_text(encoding="utf-8")


def load_prompt(base: BaseFiles) -> Document:
    definition = base.find(REVIEWER_FILE) or Document("built-in", built_in_definition())
    return Document(definition.source, _prompt_of(definition))


def write_definition(top: Path, *, force: bool) -> bool:
    """Write the built-in definition into a working tree. False if it was there already."""
    file, definition = top / REVIEWER_FILE, built_in_definition().encode()
    if not file.resolve().is_relative_to(top.resolve()):
        raise InputError(f"{file} leads out of the repository through a link. Remove the link first.")
    if file.exists() and file.read_bytes() == definition:
        return False
    if file.exists() and not force:
        raise InputError(f"{file} exists, and differs from the built-in reviewer. Give --force to replace it.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(definition)
    return True


def _prompt_of(definition: Document) -> str:
    """A broken file is an error: skipping it, as Claude Code does, would swap the team's standard for ours."""
    match = _DEFINITION.fullmatch(definition.text)
    if match is None:
        raise InputError(f"{definition.source} should start with YAML front matter, between two lines of `---`.")
    try:
        front = yaml.load(match["front"], yaml.BaseLoader)  # all as text, so that no date or number can be wrong
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = definition.text.count("\n", 0, match.start("front")) + 1 + (mark.line if mark else 0)
        raise InputError(
            f"{definition.source}, line {line}: the front matter is not valid YAML. Quote any value that holds `: `."
        ) from error
    for key in ("name", "description"):
        if not isinstance(front, dict) or not front.get(key):
            raise InputError(f"{definition.source}: the front matter has no `{key}`. Add it.")
    if not match["prompt"].strip():
        raise InputError(f"{definition.source} has no prompt. Write one below the front matter.")
    return match["prompt"].strip()
