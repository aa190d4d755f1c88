"""Decides which of a team's files count: by its config, then the base's .gitattributes, then by convention."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache
from posixpath import basename, splitext

from parsimony.core.errors import InputError
from parsimony.core.exclusion import GENERATED, matches
from parsimony.core.scope import Scope, TeamScope
from parsimony.git.contents import MINIFIED, NOT_SOURCE, content_reason
from parsimony.git.conventions import LANGUAGES_WITHOUT_RULES, MANIFESTS, NO_CODE, conventional_reasons
from parsimony.git.repository import Repository, TreeEntry
from parsimony.languages import LANGUAGES, language_of_path

NO_UNIT_RULES = "no_unit_rules"

# The reasons that each attribute overrules when it is false.
_LINGUIST = {"linguist-generated": (GENERATED, MINIFIED, "built", "migration"), "linguist-vendored": ("vendored",)}
_ATTRIBUTE_LINE = re.compile(r'^[ \t]*(?:"([^"\n]+)"|([^\s#]\S*))[ \t]+(.*)', re.MULTILINE)
_WILDCARDS = {"**/": "(?:.*/)?", "/**": "/.*", "*": "[^/]*", "?": "[^/]"}
_GLOB_PART = re.compile(r"(?<![^/])\*\*/|/\*\*$|\[[^]]+\]|\\?.")


def team_scope(scope: Scope | None = None) -> TeamScope:
    """Returns the scope in which the patches of `TeamChange` are measured."""
    scope = replace(scope or Scope(), new_root_files=True, own_extensions_only=True, new_generated_files=False)
    return TeamScope(**asdict(scope))


def check_paths(scope: Scope, repository: Repository, commits: Iterable[str], changed: Iterable[str] = ()) -> None:
    """Refuse a glob of `scope.only` that no file of the commits, or `changed`, matches: nothing would be measured."""
    globs = [glob for glob in scope.only if not glob.startswith("!")]
    if not globs:
        return
    paths = {*changed, *(entry.path for commit in commits for entry in repository.entries(commit))}
    for glob in globs:
        if not any(matches((glob,), path) for path in paths):
            raise InputError(
                f"the path {glob!r} matches no file of the repository. "
                "Write it from the repository's root, as in .gitignore: src/app/, say."
            )


def source_language(entry: TreeEntry, header: str = "c") -> str | None:
    """A file's language, with or without unit rules, or else its extension. None for known data and prose."""
    name = basename(entry.path).lower()
    extension = splitext(name)[1]
    if known := language_of_path(entry.path, header) or LANGUAGES_WITHOUT_RULES.get(extension):
        return known
    return None if name.startswith(".") or (extension[1:] or name) in NO_CODE else extension or "other"


def attribute_blobs(repository: Repository, base: str | None, paths: Iterable[str]) -> dict[str, str]:
    """The id of each .gitattributes file above the paths, by its folder."""
    folders = {folder for path in paths for folder in _folders_above(path)} if base else ()
    return {
        folder: blob for folder in folders if base and (blob := repository.blob_id(base, f"{folder}.gitattributes"))
    }


class FileRules:
    """Gives the reason why a file does not count, or None. `base` is the commit whose attributes and projects hold."""

    def __init__(self, repository: Repository, base: str | None, scope: Scope, changed: Iterable[str]) -> None:
        self._repository, self._base, self._scope = repository, base, scope
        self._new_projects = {path.removesuffix(basename(path)) for path in changed if path.endswith(MANIFESTS)}

    def by_path(self, entry: TreeEntry, language: str) -> str | None:
        """Raises `BaseUnavailableError` if the repository lacks a .gitattributes file's content."""
        path, scope = entry.path, self._scope
        if not entry.is_file:
            return "symlink" if entry.mode == "120000" else "submodule"
        if matches(scope.exclude, path):
            return "scope.exclude"
        if scope.only and not matches(scope.only, path):
            return "scope.only"
        reason = (
            None if matches(scope.include, path) else self._by_attribute(path) or self._by_convention(path, language)
        )
        return reason or (None if language in LANGUAGES else NO_UNIT_RULES)

    def by_content(self, path: str, language: str, content: bytes) -> str | None:
        reason = content_reason(content, language)
        if reason in (None, NOT_SOURCE):
            return reason
        return None if matches(self._scope.include, path) or reason in self._overruled(path) else reason

    def _by_attribute(self, path: str) -> str | None:
        attributes = self._attributes(path)
        marked = (name for name in _LINGUIST if attributes.get(name) not in (None, "false"))
        return NOT_SOURCE if attributes.get("filter") == "lfs" else next(marked, None)

    def _by_convention(self, path: str, language: str) -> str | None:
        for folder in _folders_above(path):
            if self._is_project(folder):
                for reason in conventional_reasons(path[len(folder) :], language):
                    if reason not in self._overruled(path):
                        return reason
        return None

    def _overruled(self, path: str) -> list[str]:
        attributes = self._attributes(path)
        return [reason for name, reasons in _LINGUIST.items() if attributes.get(name) == "false" for reason in reasons]

    def _is_project(self, folder: str) -> bool:
        """A manifest that a change adds to an old folder makes no project of it, or its `docs/` would be free."""
        names = self._repository.names_in(self._base, folder) if self._base and folder else ()
        return not folder or (
            any(name.endswith(MANIFESTS) for name in names) if names else folder in self._new_projects
        )

    def _attributes(self, path: str) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for folder, blob in sorted(attribute_blobs(self._repository, self._base, [path]).items()):
            for pattern, values in _attribute_rules(self._repository, blob):
                if pattern.fullmatch(path, len(folder)):
                    found |= values
        return found


def _folders_above(path: str) -> Iterator[str]:
    """Yields "", "a/" and "a/b/" for a/b/c."""
    yield ""
    yield from (path[: slash.end()] for slash in re.finditer("/", path))


@lru_cache(maxsize=64)
def _attribute_rules(repository: Repository, blob: str) -> list[tuple[re.Pattern[str], dict[str, str | None]]]:
    """The lines of a .gitattributes file. Before version 2.40, git cannot look attributes up in a commit."""
    rules = []
    text = repository.read_blob(blob, ".gitattributes").decode("utf-8-sig", "surrogateescape")
    for quoted, plain, words in _ATTRIBUTE_LINE.findall(text):
        values = {
            name: {"-": "false", "!": None}.get(sign, value or "true")
            for sign, name, value in re.findall(r"([-!]?)([^\s=]+)=?(\S*)", words)
        }
        with suppress(re.error):  # git passes over a line that it cannot read
            rules.append((_attribute_pattern(quoted or plain), values))
    return rules


def _attribute_pattern(glob: str) -> re.Pattern[str]:
    """As in .gitignore, except that a folder's name matches none of its files."""

    def translate(part: re.Match[str]) -> str:
        is_class = part[0].startswith("[") and len(part[0]) > 1
        return part[0].replace("[!", "[^") if is_class else _WILDCARDS.get(part[0]) or re.escape(part[0][-1])

    return re.compile(_GLOB_PART.sub(translate, glob.removeprefix("/") if "/" in glob else f"**/{glob}"), re.DOTALL)
