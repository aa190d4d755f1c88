"""JavaScript and TypeScript, parsed by the official `typescript` package in a Node process."""

from collections.abc import Set
from functools import partial
from typing import Any

from parsimony.core.errors import SourceSyntaxError, TooLargeError
from parsimony.core.limits import MAX_DEPTH
from parsimony.core.scope import ScopeRules
from parsimony.languages.base import Definition, Units
from parsimony.languages.cuts import ItemList, ItemStart, ParsedFile
from parsimony.languages.incremental import IncrementalLanguage
from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.typescript.package import VERSION
from parsimony.languages.typescript.process import PARSER

_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
_FROM_DIGITS = bytes.maketrans(b"0123456789", bytes(range(10)))
_as_item_start = partial(tuple.__new__, ItemStart)  # `_make`, without a Python call for each item


class NodeLanguage(IncrementalLanguage):
    """JavaScript or TypeScript. They differ only in scope: a file's extension decides how it parses."""

    stubs = ("class x", "x: x", "x =", "switch (x)", "function x", "function x()")

    def __init__(self, rules: ScopeRules) -> None:
        self.rules = rules

    def dialect(self, path: str) -> str:
        return path.rpartition(".")[2].lower()

    def read(self, source: bytes, dialect: str, marked: Set[int] | None) -> ParsedFile:
        lines = None if marked is None else list(marked)
        answer = PARSER.ask({"extension": dialect, "marked": lines, "maxDepth": MAX_DEPTH}, source)
        if "tooDeep" in answer:
            raise TooLargeError(f"it is nested more than {MAX_DEPTH:,} levels deep")
        if "syntaxError" in answer:
            raise SourceSyntaxError(answer["line"], answer["syntaxError"])
        return _parsed_file(answer)

    def require(self) -> None:
        PARSER.require()

    def parser_versions(self) -> dict[str, str]:
        return {"typescript": VERSION}


def _parsed_file(answer: dict[str, Any]) -> ParsedFile:
    definitions = [Definition(*each) for each in answer["definitions"]]
    lists = [ItemList(context, list(map(_as_item_start, starts))) for context, starts in answer["lists"]]
    roles = answer["roles"].encode().translate(_FROM_DIGITS)
    units = Units(answer["labels"], answer["lines"], answer["nodes"], answer["complexity"], definitions, roles=roles)
    return ParsedFile(units, lists, answer["depth"])


JAVASCRIPT = NodeLanguage(scope_rules(_JAVASCRIPT, borrowed_extensions=_TYPESCRIPT, excludes_new_root_files=True))
TYPESCRIPT = NodeLanguage(
    scope_rules(
        _TYPESCRIPT,
        borrowed_extensions=_JAVASCRIPT,
        parts=["dtslint"],
        name_suffixes=(".tst.ts", ".tst.tsx"),
        excludes_new_root_files=True,
    )
)
