"""Calls Python's parser, and turns each way in which it fails into a refusal."""

import ast
import warnings

from parsimony.limits import MAX_DEPTH
from parsimony.refusals import SourceSyntaxError, TooLargeError

TOO_DEEP = f"it is nested more than {MAX_DEPTH:,} levels deep"


def parse_module(source: bytes | str) -> ast.Module:
    try:
        # A warning about measured code is noise, and under -W error it would become a syntax error.
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        raise SourceSyntaxError(error.lineno, error.msg) from None
    except (ValueError, LookupError) as error:
        raise SourceSyntaxError(None, str(error)) from None
    except (RecursionError, MemoryError):
        raise TooLargeError(TOO_DEEP) from None
