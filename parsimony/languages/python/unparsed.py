"""Finds the Python lines that the running interpreter refuses, and tells which newer one would read them."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from parsimony.core.changes import split_lines
from parsimony.core.errors import SourceSyntaxError, TooLargeError
from parsimony.core.limits import MAX_BRACKETS
from parsimony.languages.python.parsing import STRING, parse_module
from parsimony.languages.python.units import STAND_IN
from parsimony.languages.unparsed import Refused, Trials, one_line_if_enough

_NAME = STAND_IN.encode()
_NEWEST = 14  # of the minor versions that `_rewritten` knows
_TOKEN = re.compile(
    rb"""(?<!\w)(?P<format>(?i:[ft]r?|r[ft]))(?P<quote>\"\"\"|'''|["'])|%b|\#.*|\\\r?\n|[(\[{}\])\n:!]""" % STRING
)
_STRING_PART = re.compile(rb"""\\(?![{}])\r?[\s\S]|\{\{?|\}|\"\"\"|'''|["'\n]""")
_CODE = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\f]*+(?=[^\s#])")
_CLAUSE = re.compile(rb"(?:else|elif|except|finally)\b")
_HEADER = re.compile(rb"(?:async\s+)?(?:def|class)\s+\w+|else\b|elif\b|except\s*\*?|finally\b|try\b|case\b|match\b|@")
_MAY_BE_NEWER = re.compile(rb"""\b(?i:[ft]r?|r[ft])["']|\A\s*(?:async|def|class|type|except)""")
_TYPE_ALIAS = re.compile(rb"\A(\s*)type\s+(?=\w+\s*[=\[])")
_GENERIC = re.compile(rb"\s*(?:(?:async\s+)?def|class|type)\s+\w+\s*(?=\[)")
_BARE_EXCEPTS = re.compile(rb"\A(\s*except\b\s*\*?)((?:(?!\bas\b)[^:#])+,(?:(?!\bas\b)[^:#])*):")


class _Line(NamedTuple):
    """A logical line: the physical lines `start:end`."""

    start: int
    end: int
    indent: bytes
    text: bytes
    opens_block: bool


def refused_lines(source: bytes) -> list[Refused]:
    """Each time that the parser blames a logical line, it gets the next of its stand-ins."""
    trials = Trials(source, _first_error)
    logical: list[_Line] = []
    tried: set[tuple[int, int, bytes]] = set()
    while error := trials.error_with(trials.chosen):
        logical, at = logical or list(_logical_lines(source)), trials.line_of(error)
        index = bisect_right(logical, at, key=lambda line: line.start) - 1
        spans = _stand_ins(logical, index, at) if index >= 0 and at < logical[index].end else [[(at, at + 1, b"")]]
        untried = next((each for each in spans if not tried.issuperset(each)), None)
        if untried is None or trials.left <= 0:
            return one_line_if_enough(trials, trials.without_the_rest(error))
        tried.update(untried)
        for start, end, text in untried:
            trials.chosen = trials.plus(Refused(start, end, text, error))
    return one_line_if_enough(trials, trials.chosen)


def newer_version(source: bytes, line: int) -> str | None:
    """The oldest version that would read the refused `line`, and as much of the file after it as any would."""
    logical = list(_logical_lines(source))
    best, furthest = None, next((each.end for each in logical if each.end >= line), line)
    logical, tried = [each for each in logical if _MAY_BE_NEWER.search(each.text)], source
    for minor in range(sys.version_info.minor + 1, _NEWEST + 1):
        lines = split_lines(source)
        for each in reversed(logical):
            lines[each.start : each.end] = [_rewritten(each.text, minor)]
        if tried == (tried := b"".join(lines)):
            continue
        try:
            error = _first_error(tried)
        except TooLargeError:
            return None
        if (reached := (error.line or 0) if error else sys.maxsize) > furthest:
            best, furthest = f"3.{minor}", reached
    return best


def _first_error(source: bytes) -> SourceSyntaxError | None:
    try:
        parse_module(source)
    except SourceSyntaxError as error:
        return error.with_traceback(None)
    return None


def _stand_ins(logical: list[_Line], index: int, at: int) -> Iterator[list[tuple[int, int, bytes]]]:
    """Ways to replace some of a logical line, from the least that may do to all of it. `at` is the line to blame."""
    start, end, indent, text, opens_block = logical[index]
    if end - start > 1 or opens_block:
        old, new = split_lines(text), split_lines(_rewritten(text, _NEWEST))
        changed = [number for number, (one, other) in enumerate(zip(old, new, strict=False)) if one != other]
        if changed and changed == [*range(changed[0], changed[-1] + 1)]:  # perhaps one string: nothing may go between
            yield [(start + changed[0], start + changed[-1] + 1, b"".join(new[changed[0] : changed[-1] + 1]))]
        elif changed:
            yield [(start + number, start + number + 1, new[number]) for number in changed]
        if start < at < end - 1 and not re.search(rb"\"\"\"|'''|\\\r?\n", text) and _is_balanced(old[at - start]):
            yield [(at, at + 1, b"")]
    if stub := _stub(logical, index):
        yield [(start, end, indent + stub)]
    yield [(start, end, b"")]


def _stub(logical: list[_Line], index: int) -> bytes | None:
    """The simplest line that plays the same part among its neighbours. None if it plays none."""
    line, following = logical[index], logical[min(index + 1, len(logical) - 1)]
    code = line.text.lstrip()
    header = found[0] if (found := _HEADER.match(code)) else b"for" if code.startswith((b"for ", b"while ")) else b"if"
    if header == b"@":
        return None
    has_body = len(following.indent) > len(line.indent)
    has_clause = following.indent == line.indent and _CLAUSE.match(following.text.lstrip())
    is_compound = line.opens_block or _CLAUSE.match(code) or re.match(rb"(?:if|for|while|try|def|class|async)\b", code)
    if not is_compound or (line.opens_block and not has_body):
        is_decorated = index and logical[index - 1].text.lstrip().startswith(b"@")
        return None if has_body or has_clause or is_decorated else _NAME
    if header.startswith((b"def", b"class", b"async")):
        header += b"()"
    elif header not in (b"else", b"finally", b"try"):
        header = b"%b %b" % (b"while" if header == b"for" else header, _NAME)
    return header + (b":" if line.opens_block else b": " + _NAME)


def _is_balanced(text: bytes) -> bool:
    tokens = [text[start:end] for start, end, _ in _tokens(text, 0)]
    return sum(map(tokens.count, (b"(", b"[", b"{"))) == sum(map(tokens.count, (b")", b"]", b"}")))


def _rewritten(text: bytes, minor: int) -> bytes:
    """A logical line, with older syntax in place of what versions up to 3.`minor` brought. Its lines stay."""
    for start, end, needs in reversed(list(_tokens(text, 0))):
        if 0 < needs <= minor:
            text = b'%b"""%b"""%b' % (text[:start], b"\n" * text.count(b"\n", start, end), text[end:])
    if generic := _GENERIC.match(text):
        end = _end_of_brackets(text, generic.end()) or generic.end()
        parameters = text[generic.end() : end]
        if (minor >= 13 or b"=" not in parameters) and re.match(rb"\[\s*[*\w#]", parameters):
            text = generic[0] + b"\\\n" * parameters.count(b"\n") + text[end:]
    if not _GENERIC.match(text):
        text = _TYPE_ALIAS.sub(rb"\1", text)
    return _BARE_EXCEPTS.sub(rb"\1 (\2):", text) if minor >= 14 else text


def _end_of_brackets(text: bytes, position: int) -> int | None:
    depth = 0
    for start, end, _ in _tokens(text, position):
        depth += (text[start] in b"([{") - (text[start] in b")]}")
        if not depth:
            return end
    return None


def _logical_lines(source: bytes) -> Iterator[_Line]:
    """Splits source that need not be valid. A line whose brackets never close stands alone."""
    source += b"" if source.endswith(b"\n") else b"\n"
    position = number = unclosed = 0
    while position < len(source):
        end = source.index(b"\n", position) + 1
        if code := _CODE.match(source, position):
            found = _end_of_line(source, position) if unclosed < 20 else None  # each such search reads to the end
            unclosed += found is None
            end, opens_block = found or (end, False)
            text = source[position:end]
            yield _Line(number, number + text.count(b"\n"), code[0], text, opens_block)
        number += source.count(b"\n", position, end)
        position = end


def _end_of_line(source: bytes, position: int) -> tuple[int, bool] | None:
    """Where a logical line ends, and whether that is with a colon."""
    depth, colon = 0, position
    for start, end, _ in _tokens(source, position):
        first = source[start : start + 1]
        depth = max(depth + (first in b"([{") - (first in b")]}"), 0)
        if first == b"\n" and not depth:
            return end, colon > position and not _CODE.match(source, colon)
        colon = end if first == b":" else colon
    return None


def _tokens(text: bytes, position: int, level: int = 0) -> Iterator[tuple[int, int, int]]:
    """The start and end of each string, comment, bracket, colon and LF, as the newest Python finds them.

    The third number is the minor version that an f-string or t-string needs, or 0.
    """
    while token := _TOKEN.search(text, position):
        position, needs = token.end(), 0
        if token["format"]:
            found = _formatted_string(text, position, token["quote"], level) if level < MAX_BRACKETS else None
            position, needs = found or (position, 0)
            needs = 14 if found and b"t" in token["format"].lower() else needs
        yield token.start(), position, needs


def _formatted_string(text: bytes, position: int, quote: bytes, level: int) -> tuple[int, int] | None:
    """Where the string that is open at `position` ends, and the version that its fields need. None if it is broken."""
    needs = specs = 0  # the format specifications that are open
    while part := _STRING_PART.search(text, position):
        position = part.end()
        if part[0].startswith(quote):
            return None if specs else (part.start() + len(quote), needs)
        if part[0] == b"\n" and len(quote) == 1:
            return None
        specs -= part[0] == b"}" and specs > 0
        if part[0] == b"{":
            depth, inner = 0, 0
            for start, end, its in _tokens(text, position, level + 1):
                position = end
                if not depth and text[start] in b"}:":
                    break
                depth += (text[start] in b"([{") - (text[start] in b")]}")
                inner = max(inner, its)
            else:
                return None
            field = text[part.end() : start]
            is_new = quote in field or b"\\" in field or (b"\n" in field and (len(quote) == 1 or b"#" in field))
            needs = max(needs, inner, 12 if is_new else 0)
            specs += text[start] in b":"
    return None
