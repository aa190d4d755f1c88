"""Languages that tree-sitter parses: each is one `Grammar` over one walker."""

from parsimony.errors import MissingPrerequisiteError
from parsimony.languages.base import Language, ScopeRules, Units


class TreeSitterLanguage(Language):
    def __init__(self, rules: ScopeRules) -> None:
        self.rules = rules

    def parse(self, source: bytes, path: str) -> Units:
        raise MissingPrerequisiteError("This language has scope rules, but no parser yet.")
