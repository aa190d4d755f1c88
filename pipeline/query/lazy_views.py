"""Creates the views and macros of `views/` as queries name them. Creating them all takes longer than a ranking."""

import re
from importlib.resources import files

import duckdb

_COMMENT_LINE = re.compile(r"^ *--.*", re.MULTILINE)
_STATEMENT = re.compile(r"^CREATE (?:VIEW|MACRO) (\w+).*(?:\n(?!CREATE ).*)*", re.MULTILINE)
_WORD = re.compile(r"\w+")


class LazyViews:
    """Those that a connection still lacks. Each may use the ones before it, in its file or in an earlier one."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        found = sorted((files(__package__) / "views").iterdir(), key=lambda file: file.name)
        text = "\n".join(file.read_text("utf-8") for file in found if file.name.endswith(".sql"))
        self._lacking = {match[1]: match[0] for match in _STATEMENT.finditer(_COMMENT_LINE.sub("", text))}

    def create_for(self, query: str) -> None:
        """Create those that the query names, and what they name in turn."""
        words = set(_WORD.findall(query))
        needed = []
        for name, statement in reversed(self._lacking.items()):
            if name in words:
                words.update(_WORD.findall(statement))
                needed.append(name)
        for name in reversed(needed):
            self._connection.execute(self._lacking[name])
            del self._lacking[name]

    def create_all(self) -> None:
        self.create_for(" ".join(self._lacking))
