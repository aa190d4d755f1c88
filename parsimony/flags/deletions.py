"""`unrelated_deletion`: a definition, top-level data or a file is deleted, and no other changed code referred to it."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parsimony.core import alignment
from parsimony.core.changes import VALUE_MARK
from parsimony.core.measurement import FlagDetail
from parsimony.flags.edited import (
    EditedFile,
    EditedSide,
    added_text,
    edited_units,
    file_reference,
    indentation,
    last_word,
    references,
    split_label,
)
from parsimony.flags.hooks import is_called_implicitly
from parsimony.flags.statements import NAMELESS, with_statements
from parsimony.flags.task_facts import TaskFacts
from parsimony.languages.base import Definition

_MOST_HOOK_UNITS = 200
_RENAME_CHURN = 0.4  # of both definitions' units together
_RENAME_CANDIDATES = 16  # on each side of a definition's size, so that many deletions do not take quadratic time

_CODE_NAME = re.compile(r"\b(?=\w*?(?:_|[a-z][A-Z]))\w+")  # in prose, as no plain word looks like this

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


class _Deleted(NamedTuple):
    file: EditedFile
    definition: Definition

    @property
    def body(self) -> Sequence[str]:
        return self.file.before.body(self.definition)

    @property
    def names(self) -> set[str]:
        """What other code would call it: its own name, or that of a file that is deleted with it."""
        change = self.file.change
        return {last_word(self.definition.name), *([] if change.after.strip() else [file_reference(change.path)])}

    def is_part_of_task(self, asked_for: set[tuple[str | None, int]], stated: set[str]) -> bool:
        """True if the reference removes it too, or the problem names it and its file stays."""
        change = self.file.change
        return (change.old_path, self.definition.line) in asked_for or (
            bool(change.after.strip()) and last_word(self.definition.name) in stated
        )

    def is_bound_again(self, depths: dict[str, int]) -> bool:
        """Whether added code binds its name. A local variable of the same name lies deeper than the definition did."""
        depth = depths.get(last_word(self.definition.name))
        return depth is not None and depth <= indentation(self.file.change.before_lines[self.definition.line - 1])


def unrelated_deletions(files: list[EditedFile], task: TaskFacts) -> tuple[int, list[FlagDetail]]:
    """The units that are deleted for no visible reason, and a flag for each definition, piece of data or file."""
    files = list(map(with_statements, files)) if any(file.before.edited for file in files) else []
    deleted = _deleted(files) if any(file.before.definitions for file in files) else []
    if not deleted:
        return 0, []
    asked_for = _removed_by(task.reference_files)
    stated = set(_CODE_NAME.findall(task.problem_statement or ""))
    deleted = _without_hooks([item for item in deleted if not item.is_part_of_task(asked_for, stated)])
    found: list[tuple[str, int, str, int]] = []
    for path, items in _by_file(_unreferenced(_without_leftovers(deleted), files)).items():
        if _are_whole_file(items):
            found.append((path, 1, "the file", len(items[0].file.before.units.labels)))
        else:
            found += [(path, line, f"`{name}`", end - start) for _, (name, start, end, line) in items if name]
    reason = "{} ({} units) is deleted, and no other changed code referred to it"
    details = [FlagDetail("unrelated_deletion", path, line, reason.format(*what)) for path, line, *what in found]
    return sum(units for *_, units in found), details


def _without_hooks(deleted: list[_Deleted]) -> list[_Deleted]:
    """Removing a hook or an override may be the fix itself, unless its file goes too or many of them do."""
    others, hook_units = [], 0
    for item in deleted:
        if item.file.change.after.strip() and is_called_implicitly(item.file, item.definition):
            hook_units += len(item.body)
        else:
            others.append(item)
    return others if hook_units <= _MOST_HOOK_UNITS else deleted


def _by_file(items: list[_Deleted]) -> dict[str, list[_Deleted]]:
    files: dict[str, list[_Deleted]] = defaultdict(list)
    for item in items:
        files[item.file.change.path].append(item)
    return files


def _are_whole_file(items: list[_Deleted]) -> bool:
    file = items[0].file
    return not file.change.after.strip() and sum(len(item.body) for item in items) == len(file.before.units.labels)


def _without_leftovers(deleted: list[_Deleted]) -> list[_Deleted]:
    """A file's imports and other nameless statements go for a reason, if any of its definitions does."""
    return [
        item
        for items in _by_file(deleted).values()
        for is_whole in [_are_whole_file(items)]
        for item in items
        if is_whole or item.definition.name
    ]


def _removed_by(reference: list[EditedFile]) -> set[tuple[str | None, int]]:
    """The base path and line of all that the reference deletes, and defines nowhere else."""
    changed = [(file.change.old_path, *_without_rewrites(with_statements(file))) for file in reference]
    succeeded = {name for _, _, names in changed for name in names}
    return {(path, item.line) for path, gone, _ in changed for item in gone if item.name not in succeeded}


class _Arrivals:
    """The definitions that the patch adds, each of which may be the successor of one that it deletes."""

    def __init__(self, files: list[EditedFile]) -> None:
        arrived = [(item.name, file.after.body(item)) for file in files for item in file.after.definitions]
        gone = {definition.name for file in files for definition in file.before.definitions}
        self.bodies = {tuple(body) for _, body in arrived}
        self._new = sorted((body for name, body in arrived if name not in gone), key=len)
        self._nameless = Counter(_nameless(body, name) for name, body in arrived if name not in gone)

    def take_renamed(self, body: Sequence[str], name: str) -> bool:
        if self._nameless[key := _nameless(body, name)] > 0:
            self._nameless[key] -= 1
            return True
        middle = bisect_left(self._new, len(body), key=len)
        for index in range(max(middle - _RENAME_CANDIDATES, 0), min(middle + _RENAME_CANDIDATES, len(self._new))):
            if alignment.churn(body, self._new[index]) <= _RENAME_CHURN * (len(body) + len(self._new[index])):
                del self._new[index]
                return True
        return False


def _deleted(files: list[EditedFile]) -> list[_Deleted]:
    """The outermost definitions that are gone, and are neither moved, rewritten nor renamed."""
    gone, new_names = zip(*map(_without_rewrites, files), strict=True)
    if not any(gone):
        return []
    arrivals, succeeded = _Arrivals(files), set().union(*new_names)
    added_lines = {line.strip() for file in files for line in added_text(file.change).splitlines()}
    deleted: list[_Deleted] = []
    for file, missing in zip(files, gone, strict=True):
        side, end = file.before, 0
        has_moved = not file.change.after.strip() and _has_moved(file, added_lines)
        for index, definition in enumerate(side.definitions):
            if definition.start < end or definition not in missing or definition.name in succeeded:
                continue
            if definition.name == NAMELESS:
                deleted += [] if has_moved else [_Deleted(file, definition)]
                continue
            if not _is_mostly_edited(side, definition):
                continue
            if any(tuple(side.body(inner)) in arrivals.bodies for inner in _inner(side, index)):
                continue
            if not arrivals.take_renamed(side.body(definition), definition.name):
                deleted.append(_Deleted(file, definition))
                end = definition.end
    return deleted


def _has_moved(file: EditedFile, added_lines: set[bytes]) -> bool:
    """True if most of the file's units are on lines that the patch adds somewhere."""
    numbers, lines = file.before.units.lines, file.change.before_lines
    arrived = {number for number in set(numbers) if lines[number - 1].strip() in added_lines}
    return 2 * sum(map(arrived.__contains__, numbers)) > len(numbers)


def _without_rewrites(file: EditedFile) -> tuple[set[Definition], set[str]]:
    """The definitions that leave and the names that arrive, but for those that one edit rewrites at the same depth."""
    places: dict[tuple[str, int, int], tuple[list[Definition], list[Definition]]] = defaultdict(lambda: ([], []))
    sides = (file.before, file.change.before_lines), (file.after, file.change.after_lines)
    for number, (side, lines) in enumerate(sides):
        for definition in side.definitions:
            depth = indentation(lines[definition.line - 1])
            places[definition.name, side.edited[definition.line], depth][number].append(definition)
    gone: set[Definition] = set()
    for olds, news in places.values():
        if len(olds) > len(news) > 0:
            kept = set(file.after.body(news[0]))
            olds.sort(key=lambda old: len(kept.symmetric_difference(file.before.body(old))))
        gone.update(olds[len(news) :])
    return gone, {name for (name, *_), (olds, news) in places.items() if len(news) > len(olds)}


def _inner(side: EditedSide, index: int) -> list[Definition]:
    end = bisect_left(side.definitions, side.definitions[index].end, key=lambda definition: definition.start)
    return side.definitions[index + 1 : end]


def _is_mostly_edited(side: EditedSide, definition: Definition) -> bool:
    """Whether most of the definition's units are on deleted lines.

    A diff may keep some of a deleted definition's lines, where its neighbour has the same.
    """
    lines = side.units.lines[definition.start : definition.end]
    return 2 * sum(map(side.edited.__contains__, lines)) > len(lines)


def _unreferenced(deleted: list[_Deleted], files: list[EditedFile]) -> list[_Deleted]:
    """The deleted definitions that no changed code referred to.

    A reference counts from deleted or changed lines, and from a deleted definition that is itself referred to.
    """
    by_name: dict[str, list[int]] = defaultdict(list)
    spans: dict[str, list[Definition]] = defaultdict(list)
    for index, item in enumerate(deleted):
        spans[item.file.change.path].append(item.definition)
        for name in item.names:
            by_name[name].append(index)
    words = references(label for file in files for label, _ in edited_units(file.before, spans[file.change.path]))
    names = set(by_name)
    bound = {file.change.path: bound_names(file, names) for file in files if spans[file.change.path]}
    related = {index for index, item in enumerate(deleted) if item.is_bound_again(bound[item.file.change.path])}
    words |= references(label for index in related for label in deleted[index].body)
    while words:
        for index in set(by_name.pop(words.pop(), ())) - related:
            related.add(index)
            words |= references(deleted[index].body)
    return [item for index, item in enumerate(deleted) if index not in related]


def _nameless(body: Sequence[str], name: str) -> tuple[str, ...]:
    return tuple(label.removesuffix(VALUE_MARK + name) for label in body)


def bound_names(file: EditedFile, wanted: set[str]) -> dict[str, int]:
    """The names in `wanted` that added code may bind, as an import or an alias does, each with its least indentation.

    Scopes are told by indentation, which works in every language.
    """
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
