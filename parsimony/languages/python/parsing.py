"""Calls Python's parser, and turns each way in which it fails into a refusal."""

import ast
import re
import symtable
import warnings
from itertools import accumulate

from parsimony.core.errors import SourceSyntaxError, TooLargeError
from parsimony.core.limits import MAX_BRACKETS, MAX_DEPTH

TOO_DEEP = f"it is nested too deeply: the limits are {MAX_DEPTH:,} levels, {MAX_BRACKETS} brackets and 99 indents"
# A string literal from its first quote on, as Python 3.11 reads it. (Possessive groups are faulty before 3.11.5.)
STRING = b"|".join(
    rb'"""(?>(?:[^"\\]++|\\[\s\S]|"(?!""))*)"""|"(?!"")(?>(?:[^"\\\n]++|\\\r?[\s\S])*)"'.replace(b'"', quote)
    for quote in (b'"', b"'")
)
_STRING_OR_COMMENT = re.compile(STRING + rb"|#[^\r\n]*")
_NO_BRACKETS = bytes(set(range(256)) - set(b"([{)]}"))
_STEPS = bytes.maketrans(b"([{)]}", b"\x01\x01\x01\xff\xff\xff")
_NESTING_ERRORS = ("too many nested", "too many levels of indentation")


def parse_module(source: bytes) -> ast.Module:
    try:
        # A warning about measured code is noise, and under -W error it would become a syntax error.
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except SyntaxError as error:
        if error.msg.startswith(_NESTING_ERRORS):
            raise TooLargeError(TOO_DEEP) from None
        raise SourceSyntaxError(error.lineno or _null_line(source), error.msg) from None
    except (ValueError, LookupError) as error:
        raise SourceSyntaxError(_null_line(source), str(error)) from None
    except (RecursionError, MemoryError):  # how the parser reports that its own stack is full
        raise TooLargeError(TOO_DEEP) from None
    if _has_too_many_brackets(source):
        raise TooLargeError(TOO_DEEP)
    return module


def surely_parses(source: bytes) -> bool:
    """True if the source parses.

    Twice as fast as parsing, as it builds no tree. It also fails some code that parses, such as `nonlocal x`.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(source, "<base>", "exec")  # type: ignore[arg-type, unused-ignore]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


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
