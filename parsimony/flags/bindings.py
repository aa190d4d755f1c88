"""The names that added code may bind. Scopes are told by indentation, which works in every language."""

import re
from collections.abc import Iterator, Sequence

from parsimony.flags.edited import EditedFile
from parsimony.flags.references import edited_units, split_label

# The lines under these belong to the scope around them.
_NAME_LIST = re.compile(
    rb"(?:export |pub(?:\([\w :]*\))? )?(?:(?:import|use)\s|(?:const|let|var)\s*[{(\[])|export\s*\{|[\w:]+::\{"
)
_BRANCH = re.compile(rb"(?:\}\s*)?(?:if|elif|else|try|except|catch|finally|with)\b")
_NO_HEADER = (b"#", b"//", b")")
_TARGETS = re.compile(rb"(?:[^=\"']*(?<![!<>])=(?!=))+|[\w.$>-]+\s*:")
_OWN_ATTRIBUTE = re.compile(rb"(?:\bself\.|\bthis\.|\$this->)(\w+)\s*[,:=)]")
_VARIABLE = re.compile(rb"(?<![\w.])(\w+)\s*[,:=)]")
_UNCLOSED_CALL = re.compile(rb"\w\([^()]*$")


def bound_names(file: EditedFile, wanted: set[str]) -> dict[str, int]:
    """Those of `wanted` that added code may bind, as an import or an alias does, each with its least indentation."""
    mentions = {
        (line, word, shape)
        for label, line in edited_units(file.after)
        for shape, words in [split_label(label)]
        for word in wanted.intersection(words)
    }
    lines = file.change.after_lines
    scopes = list(_scopes(lines[: max(mentions)[0]])) if mentions else []
    depths: dict[str, int] = {}
    for line, word, shape in mentions:
        depth = _depth(word.encode(), shape, lines[line - 1], *scopes[line - 1])
        if depth is not None:
            depths[word] = min(depth, depths.get(word, depth))
    return depths


def indentation(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _depth(name: bytes, shape: str, source: bytes, scope: int, is_listed: bool) -> int | None:
    match = _TARGETS.match(source.lstrip())
    targets = match[0] if match else b""
    targets = _UNCLOSED_CALL.split(targets)[0]  # a keyword argument assigns nothing
    if shape == "alias" or name in _OWN_ATTRIBUTE.findall(targets):
        return 0
    if shape == "Attribute":
        return None
    return scope if is_listed or name in _VARIABLE.findall(targets) else indentation(source)


def _scopes(lines: Sequence[bytes]) -> Iterator[tuple[int, bool]]:
    """For each line, its indentation without the branches and lists of names around it, and whether it is in a list."""
    headers: list[tuple[int, int, bytes]] = []  # the indentation, scope and text of the lines that it lies under
    for line in lines:
        depth, text = indentation(line), line.strip()
        if not text or text.startswith(_NO_HEADER):
            yield depth, False
            continue
        while headers and headers[-1][0] >= depth:
            headers.pop()
        _, outer, header = headers[-1] if headers else (0, 0, b"")
        is_listed = bool(_NAME_LIST.match(header))
        scope = outer if is_listed or _BRANCH.match(header) else depth
        headers.append((depth, scope, text))
        yield scope, is_listed
