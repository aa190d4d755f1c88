"""`unrelated_deletion`: a definition, top-level data or a file is deleted, and no other changed code referred to it."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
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
from parsimony.flags.hooks import is_called_implicitly, place_of
from parsimony.flags.statements import NAMELESS, scopes, with_new_statements, with_old_statements
from parsimony.flags.task_facts import TaskFacts
from parsimony.languages.base import Definition

_FEWEST_DATA_UNITS = 20  # a statement with no name and fewer is a step of the program, as an import is
_RENAME_CHURN = 0.4  # of both definitions' units together
_RENAME_CANDIDATES = 16  # on each side of a definition's size, so that many deletions do not take quadratic time

_WORD = re.compile(r"\w+")
_CODE_NAME = re.compile(r"\b(?=\w*?(?:_|[a-z][A-Z]))\w+")  # in prose, as no plain word looks like this
_IMPORT = re.compile(rb"\s*(?:pub\S* )?(?:import|from|use|using|require\w*|export\s*[{*])(?!\w)")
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
    def first_line(self) -> bytes:
        return self.file.change.before_lines[self.definition.line - 1]

    @property
    def name(self) -> str:
        """Its own or, for a nameless statement, its first word: `rows.extend(...)` belongs to `rows`."""
        return last_word(self.definition.name) or "".join(_WORD.findall(self.first_line.decode(errors="replace"))[:1])

    @property
    def names(self) -> set[str]:
        """What other code would call it: its own name, or that of a file that is deleted with it."""
        return {self.name, *([file_reference(self.file.change.path)] if self.file.is_gone else [])}

    def is_part_of_task(self, asked_for: set[tuple[str | None, int]], stated: set[str]) -> bool:
        """True if the reference removes it too, or the problem names it and its file stays."""
        return (self.file.change.old_path, self.definition.line) in asked_for or (
            not self.file.is_gone and last_word(self.definition.name) in stated
        )

    def is_bound_again(self, depths: dict[str, int]) -> bool:
        """Whether added code binds its name. A local variable of the same name lies deeper than the definition did."""
        depth = depths.get(last_word(self.definition.name))
        return depth is not None and depth <= indentation(self.first_line)


def unrelated_deletions(files: list[EditedFile], task: TaskFacts) -> tuple[int, list[FlagDetail]]:
    """The units that are deleted for no visible reason, and a flag for each definition, piece of data or file."""
    if not any(file.before.edited for file in files):
        return 0, []
    files = list(map(with_old_statements, files))
    files = [with_new_statements(file) if file.before.definitions else file for file in files]
    if not any(_without_rewrites(file)[0] for file in files if file.before.definitions):
        return 0, []
    files = [file if file.before.definitions else with_new_statements(file) for file in files]
    if not (deleted := _deleted(files)):
        return 0, []
    asked_for = _removed_by(task.reference_files)
    stated = set(_CODE_NAME.findall(task.problem_statement or ""))
    deleted = [item for item in deleted if not item.is_part_of_task(asked_for, stated)]
    unrelated = flagged = _unreferenced(deleted, files)
    if unrelated and len(suspects := _without_hooks(deleted, files, task)) < len(deleted):
        flagged = _unreferenced(suspects, files)
    found: list[tuple[str, int, str, int]] = []
    for path, items in _by_file(flagged).items():
        if _are_whole_file(items):
            found.append((path, 1, "the file", len(items[0].file.before.units.labels)))
        else:
            for _, (name, start, end, line, _) in items:
                found.append((path, line, f"`{name}`" if name else "a statement", end - start))
    reason = "{} ({} units) is deleted, and no other changed code referred to it"
    details = [FlagDetail("unrelated_deletion", path, line, reason.format(*what)) for path, line, *what in found]
    return sum(len(item.body) for item in unrelated), details


def _without_hooks(deleted: list[_Deleted], files: list[EditedFile], task: TaskFacts) -> list[_Deleted]:
    """Removing a hook or an override may be the fix: where the task's work is, or in a patch that adds nothing."""
    work = [(file.change, edit) for file in files for edit in file.change.edits if edit.new_end > edit.new_start]
    only_deletes = not work and len(files) == 1
    work += [(change, edit) for change in task.reference for edit in change.edits]
    places = {place for change, edit in work for place in (place_of(change, edit.old_start), place_of(change, 0))}

    def may_be_the_fix(item: _Deleted) -> bool:
        place = place_of(item.file.change, item.definition.line if indentation(item.first_line) else 0)
        return not item.file.is_gone and (only_deletes or place in places)

    return [item for item in deleted if not (is_called_implicitly(*item) and may_be_the_fix(item))]


def _by_file(items: list[_Deleted]) -> dict[str, list[_Deleted]]:
    files: dict[str, list[_Deleted]] = defaultdict(list)
    for item in items:
        files[item.file.change.path].append(item)
    return files


def _are_whole_file(items: list[_Deleted]) -> bool:
    file = items[0].file
    if not file.change.is_deleted and all(_IMPORT.match(item.first_line) for item in items):
        return False  # a file of imports may lose its last one
    return file.is_gone and sum(len(item.body) for item in items) == len(file.before.units.labels)


def _without_leftovers(deleted: list[_Deleted]) -> list[_Deleted]:
    """Imports go only with their whole file. So do small nameless statements, unless they use a deleted name."""
    kept = (item for item in deleted if item.definition.name or len(item.body) >= _FEWEST_DATA_UNITS)
    names = {item.name for item in kept}

    def is_data(item: _Deleted) -> bool:
        is_large = len(item.body) >= _FEWEST_DATA_UNITS
        return not _IMPORT.match(item.first_line) and (is_large or not names.isdisjoint(references(item.body)))

    return [
        item
        for items in _by_file(deleted).values()
        for is_whole in [_are_whole_file(items)]
        for item in items
        if is_whole or item.definition.name or is_data(item)
    ]


def _removed_by(reference: list[EditedFile]) -> set[tuple[str | None, int]]:
    """The base path and line of all that the reference deletes, and defines nowhere else."""
    files = map(with_new_statements, map(with_old_statements, reference))
    changed = [(file.change.old_path, *_without_rewrites(file)) for file in files]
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
        has_moved = file.is_gone and _has_moved(file, side.units.lines, added_lines)
        for index, definition in enumerate(side.definitions):
            if definition.start < end or definition not in missing or definition.name in succeeded:
                continue
            if definition.name == NAMELESS:
                numbers = side.units.lines[definition.start : definition.end]
                if not (has_moved if file.is_gone else _has_moved(file, numbers, added_lines)):
                    deleted.append(_Deleted(file, definition))
                continue
            if not _is_mostly_edited(side, definition):
                continue
            if any(tuple(side.body(inner)) in arrivals.bodies for inner in _inner(side, index)):
                continue
            if not arrivals.take_renamed(side.body(definition), definition.name):
                deleted.append(_Deleted(file, definition))
                end = definition.end
    return deleted


def _has_moved(file: EditedFile, numbers: Sequence[int], added_lines: set[bytes]) -> bool:
    """True if most of the units on these lines of the base are on lines that the patch adds somewhere."""
    arrived = {number for number in set(numbers) if file.change.before_lines[number - 1].strip() in added_lines}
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
    deleted = _without_leftovers(deleted)
    named = {item.name for item in deleted}
    by_name: dict[str, list[int]] = defaultdict(list)
    spans: dict[str, list[Definition]] = defaultdict(list)
    for index, item in enumerate(deleted):
        spans[item.file.change.path].append(item.definition)
        # A nameless statement goes for a reason if a definition that it uses does.
        for name in item.names | (set() if item.definition.name else named & references(item.body)):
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
    return _without_leftovers([item for index, item in enumerate(deleted) if index not in related])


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
    around = list(scopes(lines[: max(mentions)[0]])) if mentions else []
    depths: dict[str, int] = {}
    for line, word, shape in mentions:
        depth = _depth(word.encode(), shape, lines[line - 1], *around[line - 1])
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
