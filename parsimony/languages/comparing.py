"""The units and figures of one changed file."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from parsimony.core import alignment
from parsimony.core.caching import cache_up_to
from parsimony.core.changes import Edit, FileChange, line_before, split_lines
from parsimony.core.errors import RefusalError, SourceSyntaxError, TooLargeError
from parsimony.core.limits import MAX_ALIGNMENT, MAX_FILE_TOKENS
from parsimony.languages.base import (
    BaseSyntaxError,
    Comparison,
    Definition,
    Language,
    PartlyRead,
    PatchSyntaxError,
    Stretch,
    Units,
)
from parsimony.languages.unparsed import Refused

_TOKEN = re.compile(rb"[\w\x80-\xff]+|\S|\r(?!\n)")  # a lone CR may end a statement


class FileSyntaxError(RefusalError):
    """One side of a changed file does not parse. The message is made only if it is shown, as advice takes parsing."""

    status = SourceSyntaxError.status

    def __init__(self, error: SourceSyntaxError, source: bytes, path: str, side: str, language: Language) -> None:
        self._place = f"{path}:{error.line}" if error.line else path
        self._cause = f"{error.cause} ({side} the patch)"
        self.base_parses = isinstance(error, PatchSyntaxError)
        self._advice = partial(language.advice, source, error)

    def __str__(self) -> str:
        advice = self._advice()
        return f"{self._place}: {self._cause}" + (f". It {advice}" if advice else "")


class Figures(NamedTuple):
    net_units: int
    units_added: int
    units_deleted: int
    churn: int
    structural_churn: int
    ast_delta: int
    complexity_delta: int


class ComparedFile(NamedTuple):
    change: FileChange
    comparison: Comparison
    figures: Figures

    @property
    def stretches(self) -> list[Stretch]:
        return self.comparison.parts.stretches if self.comparison.parts else [Stretch(*self.comparison[:2])]

    def whole(self, language: Language) -> Stretch:
        return self._read(lambda parts: [parts.whole()], language)[0]

    def definitions(self, language: Language) -> list[Stretch]:
        return self._read(lambda parts: parts.definitions(), language)

    def excerpts(self, runs: Sequence[Sequence[str]], language: Language) -> list[Stretch]:
        return self._read(lambda parts: parts.excerpts(runs), language)

    def _read(self, ask: Callable[[PartlyRead], list[Stretch]], language: Language) -> list[Stretch]:
        if not self.comparison.parts:
            return self.stretches
        with suppress(TooLargeError):
            return ask(self.comparison.parts)
        return [Stretch(*whole_comparison(self.change, language)[:2])]


def compare_file(change: FileChange, language: Language, *, whole_file: bool) -> ComparedFile:
    """Compares both sides of a file. The result's `change` is the one that was measured, with all its repairs."""
    try:
        _check_tokens(change)
        readable = _respelled(change, language, whole_file)
        try:
            return _compare(readable, language, whole_file)._replace(change=change)
        except FileSyntaxError as error:
            find = language.refused_lines if whole_file else partial(_refused_lines, language)
            refused = (
                find(readable.before, change.old_path or change.path) if change.before and not error.base_parses else []
            )
            if not refused:
                raise
            try:
                compared = _compare(_with_stand_ins(readable, refused, language), language, whole_file)
            except FileSyntaxError:
                if not _parses(readable.after, change.path, language):
                    raise
                raise error from None  # the patch mends the file, so the stand-ins are to blame
        return compared._replace(change=change._replace(repairs=change.repairs | {"unparsed_syntax"}))
    except FileSyntaxError:
        if not change.without_trailing_text:
            raise
    except TooLargeError as error:
        raise TooLargeError(f"{change.path}: {error}") from None
    return compare_file(change.without_trailing_text, language, whole_file=whole_file)


def whole_comparison(change: FileChange, language: Language) -> Comparison:
    """All units of both sides."""
    return compare_file(change, language, whole_file=True).comparison


def with_lines(change: FileChange, language: Language, lines: Iterable[int], *, whole_file: bool) -> ComparedFile:
    """Compares a file as if these lines after the patch, from 1, were edited too: so it has their definitions."""
    if whole_file or "unparsed_syntax" in change.repairs:  # a refused line may be among them
        return compare_file(change, language, whole_file=True)
    kept = [Edit(old - 1, old, new - 1, new) for new in set(lines) if (old := line_before(change.edits, new)) > 0]
    return compare_file(change._replace(edits=tuple(sorted([*change.edits, *kept]))), language, whole_file=False)


def without_lines(change: FileChange, language: Language, lines: Set[int]) -> ComparedFile:
    """Compares a file as if its base had no units on those of these lines, from 0, that the change deletes."""
    file = compare_file(change, language, whole_file=True)
    gone = {at + 1 for edit in change.edits for at in range(edit.old_start, edit.old_end) if at in lines}
    old = file.comparison.before
    kept = [at for at, line in enumerate(old.lines) if line not in gone]

    def remaining(definitions: Sequence[Definition]) -> list[Definition]:
        staying = (each for each in definitions if each.line not in gone)
        return [each._replace(start=bisect_left(kept, each.start), end=bisect_left(kept, each.end)) for each in staying]

    before = replace(
        old,
        labels=[old.labels[at] for at in kept],
        lines=[old.lines[at] for at in kept],
        roles=bytes(old.roles[at] for at in kept),
        anchors=old.anchors and [old.anchors[at] for at in kept],
        definitions=remaining(old.definitions),
        unlisted=remaining(old.unlisted),
        extras=[extra for extra in old.extras if extra[0] not in gone],
    )
    comparison = file.comparison._replace(before=before)
    return ComparedFile(file.change, comparison, _figures(comparison))


def _check_tokens(change: FileChange) -> None:
    for source in (change.before, change.after):
        if len(source) > MAX_FILE_TOKENS and next(islice(_TOKEN.finditer(source), MAX_FILE_TOKENS, None), None):
            raise TooLargeError(f"it has more than {MAX_FILE_TOKENS:,} words and signs")


@cache_up_to(32 * 2**20)
def _respelled_base(language: Language, source: bytes, path: str) -> tuple[bytes, int]:
    return language.respell(source, path), 1000 + 3 * len(source)


def _respelled(change: FileChange, language: Language, whole_file: bool = False) -> FileChange:
    """The change as the parser is to see it. An edit may alter how other lines are respelled."""
    if not language.respells:
        return change
    respell = language.respell if whole_file else partial(_respelled_base, language)
    before = respell(change.before, change.old_path or change.path)
    after = language.respell(change.after, change.path)
    if (before, after) == (change.before, change.after):
        return change
    old, new = split_lines(before), split_lines(after)
    edits = _widened(change.edits, old, new)
    # Tokens and nodes are counted differently, so lines that pass from one to the other would seem to change.
    if len(others := sorted(set(edits).difference(change.edits))) > 1 and not _moves_a_boundary(change):
        error = SourceSyntaxError(others[0].new_start + 1, "a macro on these unchanged lines is read in another way")
        raise FileSyntaxError(error, after, change.path, "after", language)
    return change._replace(before=before, after=after, before_lines=old, after_lines=new, edits=edits)


def _moves_a_boundary(change: FileChange) -> bool:
    """Whether an edit starts or ends a comment or a directive of several lines, and so does change other lines."""
    for old_start, old_end, new_start, new_end in change.edits:
        old, new = b"".join(change.before_lines[old_start:old_end]), b"".join(change.after_lines[new_start:new_end])
        opened = [text.count(b"/*") - text.count(b"*/") for text in (old, new)]
        if opened[0] != opened[1] or old.rstrip().endswith(b"\\") != new.rstrip().endswith(b"\\"):
            return True
    return False


def _widened(edits: tuple[Edit, ...], old: list[bytes], new: list[bytes]) -> tuple[Edit, ...]:
    """The edits, and one more for each line between them that is not the same on both sides."""
    found, line, shift = [], 0, 0
    for edit in (*edits, Edit(len(old), len(old), len(new), len(new))):
        if old[line : edit.old_start] != new[line + shift : edit.new_start]:
            differing = (
                at for at in range(line, edit.old_start) if old[at : at + 1] != new[at + shift : at + shift + 1]
            )
            found += [Edit(at, at + 1, at + shift, at + shift + 1) for at in differing]
        found.append(edit)
        line, shift = edit.old_end, edit.new_end - edit.old_end
    return tuple(found[:-1])


@cache_up_to(32 * 2**20)
def _refused_lines(language: Language, source: bytes, path: str) -> tuple[list[Refused], int]:
    refused = language.refused_lines(source, path)
    return refused, 1000 * (len(refused) + 1) + len(source)


def _with_stand_ins(change: FileChange, refused: list[Refused], language: Language) -> FileChange:
    """The change, with the same stand-ins on both sides. Raises `FileSyntaxError` if it edits a refused line."""
    old, new, edits = change.before_lines.copy(), change.after_lines.copy(), change.edits
    for each in sorted(refused, key=lambda each: each.start):
        old[each.start : each.end] = each.lines
        if change.after:
            above = bisect_left(edits, each.end, key=lambda edit: edit.old_start)
            if above and edits[above - 1].old_end > each.start:
                raise FileSyntaxError(each.error, change.before, change.old_path or change.path, "before", language)
            shift = edits[above - 1].new_end - edits[above - 1].old_end if above else 0
            new[each.start + shift : each.end + shift] = each.lines
    return change._replace(before=b"".join(old), after=b"".join(new), before_lines=old, after_lines=new)


def _compare(change: FileChange, language: Language, whole_file: bool) -> ComparedFile:
    if not whole_file and (compared := _fast(change, language)):
        return compared
    before = _parse(change.before, change.old_path or change.path, "before", language)
    comparison = Comparison(before, _parse(change.after, change.path, "after", language))
    return ComparedFile(change, comparison, _figures(comparison))


def _fast(change: FileChange, language: Language) -> ComparedFile | None:
    try:
        if comparison := language.compare(change):
            figures = _figures(comparison)
            # The limit counts units that this way may have left out, of which there are fewer than two to a byte.
            if figures.churn * 2 * (len(change.before) + len(change.after)) <= MAX_ALIGNMENT:
                return ComparedFile(change, comparison, figures)
    except BaseSyntaxError as error:
        raise FileSyntaxError(error, change.before, change.old_path or change.path, "before", language) from None
    except PatchSyntaxError as error:
        raise FileSyntaxError(error, change.after, change.path, "after", language) from None
    except (SourceSyntaxError, TooLargeError):
        pass
    return None


def _parses(source: bytes, path: str, language: Language) -> bool:
    with suppress(SourceSyntaxError):
        language.parse(source, path)
        return True
    return False


def _parse(source: bytes, path: str, side: str, language: Language) -> Units:
    try:
        return language.parse(source, path) if source else Units()
    except SourceSyntaxError as error:
        raise FileSyntaxError(error, source, path, side, language) from None


def _figures(comparison: Comparison) -> Figures:
    before, after = comparison.before, comparison.after
    net = len(after.labels) - len(before.labels)
    churn, structural = comparison.churns or alignment.churns(before.labels, after.labels)
    added, deleted = (churn + net) // 2, (churn - net) // 2
    nodes, complexity = after.nodes - before.nodes, after.complexity - before.complexity
    return Figures(net, added, deleted, churn, structural, nodes, complexity)
