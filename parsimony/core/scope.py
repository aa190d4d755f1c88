"""Which files count: the user's adjustments to the published rules."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Scope:
    """Adjusts which files are measured. `Scope()` is the published scope. Globs are written as in .gitignore."""

    include: tuple[str, ...] = ()  # brings back source files that the built-in rules exclude
    exclude: tuple[str, ...] = ()  # wins over `include`
    new_root_files: bool = False  # whether a file created in the repository's root counts
    only: tuple[str, ...] = ()  # if given, every other path is excluded
    own_extensions_only: bool = False  # whether the JavaScript track leaves .ts files alone, and the reverse
    new_generated_files: bool = True  # whether a file that is created with a generated header counts


class TeamScope(Scope):
    """The scope of a patch that `parsimony.git` wrote. That judged each file, so the patch's verdicts are believed."""


@dataclass(frozen=True)
class JudgedScope(Scope):
    """A team's scope, with the verdicts of one patch. They overrule the published rules, and no header is looked at."""

    reasons: Mapping[str, str | None] = field(default_factory=dict)  # by path: why it is excluded, or None
    entering: tuple[str, ...] = ()  # files that start to count, and so are new
    left: Mapping[str, list[int]] = field(default_factory=dict)  # the base's lines, from 0, that moved out of scope


@dataclass(frozen=True, eq=False)
class ScopeRules:
    """Which files a language measures. The tables are in lower case, as is the path that they are matched with."""

    extensions: tuple[str, ...]  # with the dot
    borrowed_extensions: tuple[str, ...] = ()  # another language's, taken unless `Scope.own_extensions_only`
    parts: frozenset[str] = frozenset()  # excluded folder or file names, at any depth
    part_exceptions: tuple[tuple[str, re.Pattern[str]], ...] = ()  # the part excludes no path that starts like this
    part_suffixes: tuple[str, ...] = ()  # of excluded folders' names
    first_parts: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    name_prefixes: tuple[str, ...] = ()
    name_suffixes: tuple[str, ...] = ()
    name_patterns: tuple[re.Pattern[str], ...] = ()  # searched for in the name as written: add re.IGNORECASE if wanted
    excludes_new_root_files: bool = False
    generated: re.Pattern[str] | None = None  # matched at the start of each of the base's first 20 lines
