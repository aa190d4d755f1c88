"""Calls Python's parser, and turns each way in which it fails into a refusal."""

import ast
import mmap
import re
import sys
import warnings
from contextlib import AbstractContextManager, nullcontext
from itertools import accumulate

from parsimony.core.errors import RefusalError, SourceSyntaxError, TooLargeError
from parsimony.core.limits import MAX_BRACKETS, MAX_DEPTH

TOO_DEEP = f"it is nested too deeply: the limits are {MAX_DEPTH:,} levels, {MAX_BRACKETS} brackets and 99 indents"
# A string literal from its first quote on, as Python 3.11 reads it. (Possessive groups are faulty before 3.11.5.)
_LONG_STRING = rb'[^"]*+(?<!\\)"""|(?>(?:[^"\\]++|\\[\s\S]|"(?!""))*)"""'  # the first is only faster
_STRING = rb'"(?:""(?:%b)|(?!"")(?>(?:[^"\\\n]++|\\\r?[\s\S])*)")' % _LONG_STRING
STRING = _STRING + b"|" + _STRING.replace(b'"', b"'")
_STRING_OR_COMMENT = re.compile(STRING + rb"|#[^\r\n]*")
_NO_BRACKETS = bytes(set(range(256)) - set(b"([{)]}"))
_STEPS = bytes.maketrans(b"([{)]}", b"\x01\x01\x01\xff\xff\xff")
_NESTING_SIGNS = (b"-", b"+", b"~", b"**", b"not", b"if", b"lambda")  # on which the parser recurses
_MEMORY_PER_BYTE = 2_000  # more than the parser needs for any text
_NESTING_ERRORS = ("too many nested", "too many levels of indentation")


def without_warnings() -> AbstractContextManager[object]:
    """A warning about measured code is noise, and under -W error it would be an error. Nested, this is cheap."""
    is_silent = warnings.filters[:1] == [("ignore", None, Warning, None, 0)]
    return nullcontext() if is_silent else warnings.catch_warnings(action="ignore")


def parse_module(source: bytes) -> ast.Module:
    try:
        with without_warnings():
            module = ast.parse(source)
    except SyntaxError as error:
        if error.msg.startswith(_NESTING_ERRORS):
            raise TooLargeError(TOO_DEEP) from None
        raise SourceSyntaxError(_diff_line(source, error.lineno) or _null_line(source), error.msg) from None
    except (ValueError, LookupError) as error:
        raise SourceSyntaxError(_null_line(source), str(error)) from None
    except (RecursionError, MemoryError) as error:
        if isinstance(error, MemoryError) and not _filled_its_stack(source, error):
            raise
        raise TooLargeError(TOO_DEEP) from None
    if len(source) > 2 * MAX_BRACKETS and _has_too_many_brackets(source):
        raise TooLargeError(TOO_DEEP)
    return module


def parse_apart(texts: list[bytes]) -> bool:
    """Whether each text is valid by itself: none may run on into the next."""
    try:
        return not texts or len(parse_module(b"\n\n%b\npass\n" % b"\npass\n".join(texts)).body) >= 2 * len(texts)
    except RefusalError:
        return False


def _filled_its_stack(source: bytes, error: MemoryError) -> bool:
    """Whether nesting caused the error. The parser reports a full stack as it does a lack of memory.

    Only from Python 3.12 on does it add a message. Before, it takes text that can nest, and memory that was enough.
    """
    if sys.version_info >= (3, 12):
        return bool(error.args)
    if sum(map(source.count, _NESTING_SIGNS)) < MAX_DEPTH // 2 and not _has_too_many_brackets(source):
        return False
    try:
        mmap.mmap(
            -1, 2**24 + min(_MEMORY_PER_BYTE * len(source), 2**30), access=mmap.ACCESS_COPY
        ).close()  # never touched
    except OSError:
        return False
    return True


def _diff_line(source: bytes, line: int | None) -> int | None:
    """The line as a diff numbers it: Python also ends a line at a lone CR."""
    if not line or b"\r" not in source:
        return line
    return 1 + sum(text.endswith(b"\n") for text in source.splitlines(keepends=True)[: line - 1])


def _has_too_many_brackets(source: bytes) -> bool:
    """Whether more than MAX_BRACKETS are open at once.

    Where between 100 and 200 brackets the parser gives up depends on its version, so the limit is below that.
    """
    if len(source.translate(None, _NO_BRACKETS)) <= 2 * MAX_BRACKETS:
        return False
    steps = _STRING_OR_COMMENT.sub(b"", source).translate(_STEPS, _NO_BRACKETS)
    return max(accumulate(memoryview(steps).cast("b")), default=0) > MAX_BRACKETS


def _null_line(source: bytes) -> int | None:
    return source.count(b"\n", 0, source.index(b"\0")) + 1 if b"\0" in source else None
