"""Tells hooks and overrides, which run without any code naming them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from parsimony.core.changes import FileChange
from parsimony.flags.edited import EditedFile, indentation, last_word
from parsimony.flags.statements import Statement
from parsimony.languages.base import Definition

_HOOK_NAME = re.compile(
    rb"__\w+__|__(?:construct|destruct|toString|get|set|call|invoke)|constructor|initialize|init|main|toString"
    rb"|_?(?:visit|depart|leave|on)[_A-Z]\w+|(?:_eval|_print|pytest|p|t)_\w+"
)
_HOOK_MARK = re.compile(rb"\b[Oo]verride\b|@[\w.]*(?:register|hookimpl|receiver|dispatch|route|listens_for)\b")
_CALLS_PARENT = rb"\b(?:super(?:\([^()]*\))?\.|parent::|base\.)%b\b"
_NAME_STEM = re.compile(rb"""["'](_*[A-Za-z]\w*_)(?:%s|\{|["'] *\+)""")  # as in getattr(self, "do_" + name)
_CLASS = re.compile(rb"\s*(?:\w+ )*class (\w+)")


def is_called_implicitly(file: EditedFile, definition: Definition) -> bool:
    """True if its name, its marks, its body or the rest of its base file show the definition to be one of these."""
    lines, name = file.change.before_lines, last_word(definition.name).encode()
    if isinstance(definition, Statement):
        return name.startswith(b"__")
    numbers = file.before.units.lines[definition.start : definition.end]
    header = b"".join(lines[min(definition.line, *numbers) - 1 : definition.line])
    return bool(
        _HOOK_NAME.fullmatch(name)
        or _HOOK_MARK.search(header)
        or re.search(_CALLS_PARENT % name, b"".join(lines[definition.line - 1 : max(numbers)]))
        or (b"_" in name and name.startswith(_name_stems(file.change.before)))
        or _parent_defines(name, definition.line, lines)
    )


def place_of(change: FileChange, line: int) -> tuple[str | None, bytes]:
    """The base path, and the header of the top-level block that the line is in or follows. Line 0 is in none."""
    above = (change.before_lines[at] for at in range(line - 1, -1, -1))
    return change.old_path, next((text for text in above if text[:1].isalpha()), b"")


@lru_cache(maxsize=1)
def _name_stems(source: bytes) -> tuple[bytes, ...]:
    return tuple(_NAME_STEM.findall(source))


def _parent_defines(name: bytes, line: int, lines: Sequence[bytes]) -> bool:
    """True if the line lies in a class whose header names another class of the file that defines the name."""
    if not (depth := indentation(lines[line - 1])):
        return False
    above = (lines[at] for at in range(line - 2, -1, -1))
    header = next((text for text in above if len(text.strip()) > 1 and indentation(text) < depth), b"")
    parents = re.findall(rb"\w+", header.partition(b"class ")[2])[1:]
    method, in_parent = re.compile(rb"\s+(?:\w+ )*%b\b" % name), False
    for text in lines if parents else ():
        if b"class " in text and (match := _CLASS.match(text)):
            in_parent = match[1] in parents
        elif in_parent and indentation(text) == depth and method.match(text):
            return True
    return False
