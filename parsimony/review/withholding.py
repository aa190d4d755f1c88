"""Decides what the reviewer may see of a repository. The diff and every tool get their text from here alone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

from parsimony.core.errors import BaseUnavailableError
from parsimony.core.exclusion import matches
from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from parsimony.git.scope import FileRules, source_language
from parsimony.review.change import Change, FileDiff
from parsimony.review.committed_files import language, lines_of, shown_path
from parsimony.review.findings import Finding, Revision
from parsimony.review.masking import Secret, distinctive, find_secrets, is_words, mask_secrets

SECRET, NOTES, LOCK, GENERATED, DATA, EXCLUDED = "secrets", "notes", "lock file", "generated", "large data", "excluded"


def _names(pattern: str) -> re.Pattern[str]:
    """Returns a pattern for the end of a path."""
    return re.compile(rf"(?:^|/)(?:{pattern})$", re.IGNORECASE | re.VERBOSE)


_SECRETS = _names(
    r"""\.env([._-][^/]*)? | [^/]*\.(env|key|p8|p12|pfx|ppk|jks|keystore|kdbx) | id_(rsa|dsa|ecdsa|ed25519)[^/.]*
    | [._]netrc | \.pgpass | \.htpasswd | \.git-credentials | \.?credentials | \.dev\.vars | \.vault[_-]pass[^/]*"""
)
_SECRETS_UNLESS_SOURCE = _names(
    r"""([^/]*\.)?env(\.[^/]*)? | \.\w*env(rc)? | \.(envs?|secrets)/.* | secrets/.* | \.(npmrc|pypirc|s3cfg|my\.cnf)
    | [^/]*\.(pem|tfvars(\.json)?|tfstate(\.backup)?|secrets?) | [^/]*kubeconfig | \.(kube|docker)/config(\.json)?
    | ([^/]*[._-])?(secrets?|credentials|service[_-]?account)([._-][^/]*)?\.(json|ya?ml|toml|ini|properties|txt)"""
)
_TEMPLATE = _names(r"[^/]*[._-](example|sample|template|tmpl|dist)(\.\w+)?")
_LOCK_FILE = _names(
    r"""[^/]*\.(lock|lockb|lockfile) | [^/]*[.-]lock\.(json|ya?ml|hcl) | pylock\.([^/]*\.)?toml | go(\.work)?\.sum
    | npm-shrinkwrap\.json | (Package|Cartfile)\.resolved"""
)
_GENERATED_FILE = _names(r"[^/]*\.(min\.\w+|(m?js|css)\.map) | node_modules/.*")  # besides those of FileRules
_BY_A_PROGRAM = ("generated", "linguist-generated", "minified", "built")  # among the reasons of FileRules
_PROSE = _names(r"[^/]*\.(md[cx]?|markdown|rst|txt|adoc|org) | (?-i:PLAN|NOTES|TODO)")
_NOTE_NAME = _names(r"(.*[^a-z])?(plans?|notes?|todos?|tasks|progress|memory|claude|agents|gemini)[^a-z].*")
_INSTRUCTIONS = _names(r"\.claude/(agents|commands|skills)/.* | .*(requirements|constraints|CMakeLists).*\.txt")
_DATA_LANGUAGES, _LARGEST_DATA = (None, "sql", "jupyter"), 20_000  # in characters of diff
_LARGEST_SCANNED = 1 << 20  # of the files that the branch leaves alone, for what its tests may print
_SHORTEST_PHRASE = 6  # masking "fix" or "test" would garble a test's output, and hide nothing


class VisibleFiles:
    """The files of a change's two commits, less those that are withheld, and with their secrets masked."""

    def __init__(self, change: Change, exclude: Sequence[str] = (), own_secrets: Sequence[str] = ()) -> None:
        self.change, self.snapshots = change, change.snapshots
        self._exclude, self._own_secrets = tuple(exclude), own_secrets
        self._wanted = tuple(glob[1:] for glob in exclude if glob.startswith("!"))
        self._rules = FileRules(change.repository, change.base.commit, Scope(), ())
        self._secrets_in, self.lines = cache(self._find_secrets), cache(self._masked_lines)
        self.withheld: dict[str, str] = {}  # with the reason: the changed files, and those that the model asked for
        self.masked: set[str] = set()
        self.read: set[str] = set()
        self._secret_files = [
            (revision, path)
            for revision, snapshot in self.snapshots.items()
            for path in filter(_is_secret_file, snapshot.entries)
        ]
        self._secret_blobs = {self.snapshots[revision].entries[path].blob for revision, path in self._secret_files}
        for file in change.files:
            if reason := self._reason_for_changed(file):
                self.withheld |= dict.fromkeys(file.paths.values(), reason)

    def reason(self, revision: Revision, path: str) -> str | None:
        """Returns why a file is withheld, or None."""
        if path in self.withheld:
            return self.withheld[path]
        if matches(self._exclude, path):
            return EXCLUDED
        if self._holds_secrets(revision, path):
            return SECRET
        return LOCK if _LOCK_FILE.search(path) and not matches(self._wanted, path) else None

    def diff(self) -> list[FileDiff]:
        """Returns the diff of each file that is not withheld."""
        files = [file for file in self.change.files if file.path not in self.withheld]
        return [file.with_lines({side: self.lines(side, path) for side, path in file.paths.items()}) for file in files]

    def measurements(self) -> list[Measurement]:
        """Returns the measurements, less the details of flags in files with something to hide: they quote code."""
        hidden = {*self.withheld, *self.masked}
        return [
            replace(each, flag_details=tuple(flag for flag in each.flag_details if shown_path(flag.path) not in hidden))
            for each in self.change.measurements
        ]

    def mask(self, text: str) -> str:
        return mask_secrets(text, self._known_secrets)

    def phrases_to_mask(self, test_command: str) -> set[str]:
        """Returns what a test's output must not repeat: any secret that it can read, and the author's own words."""
        phrases = {*self._own_secrets, *self._known_secrets, *self.change.private_phrases()}
        phrases |= {secret.value for secret in find_secrets(test_command)}
        for path in self.snapshots["head"].entries:
            text, reason = self._text("head", path), self.reason("head", path)
            if len(text) <= _LARGEST_SCANNED:
                phrases |= distinctive(secret.value for secret in self._secrets_in("head", path))
            if reason in (SECRET, NOTES, EXCLUDED):
                phrases |= {line.strip() for line in lines_of(text)}
            if reason == SECRET:
                phrases |= {value.strip("\"', \t\r") for value in re.findall(r"[=:](.*?)(?: #|$)", text, re.M)}
        return {phrase for phrase in phrases if len(phrase) >= _SHORTEST_PHRASE and re.search(r"\w", phrase)}

    def new_secrets(self) -> Iterator[Finding]:
        """Yields a blocker for each secret that the branch commits, or a nit for a file's first guess. None quotes."""
        old = "\n".join(self._text("base", file.paths["base"]) for file in self.change.files if "base" in file.paths)
        for file in self.change.files:
            if "head" not in file.paths or self.withheld.get(file.path) == EXCLUDED:
                continue
            new = [secret for secret in self._secrets_in("head", file.path) if secret.value not in old]
            guesses = [secret for secret in new if not is_words(secret.value)]
            if self.withheld.get(file.path) == SECRET:
                certain = new[:1]
                guesses = [Secret(1, "", "by the file's name", False)] * (file.paths.get("base") != file.path)
            else:
                certain = [secret for secret in new if secret.certain]
            for line, secret in {each.line: each for each in certain or guesses[:1]}.items():
                yield Finding(
                    severity="blocker" if certain else "nit",
                    file=file.path,
                    line=line,
                    revision="head",
                    problem=f"The branch commits {'a' if certain else 'what may be a'} secret ({secret.kind}). If it "
                    "is real, revoke it and take it out of the history. If not, `exclude` can name the file.",
                    trigger="Anyone who can read the repository can use it.",
                    verified=True,
                )

    def _reason_for_changed(self, file: FileDiff) -> str | None:
        """A rename takes no file out of hiding, and a generator's notice counts only if the base has it too."""
        sides = file.paths.items()
        for side in reversed(list(sides)):
            if (reason := self.reason(*side)) in (EXCLUDED, SECRET):
                return reason
        if matches(self._wanted, file.path):
            return None
        if all(_LOCK_FILE.search(path) for _, path in sides):
            return LOCK
        if _is_note(file):
            return NOTES
        if all(self._is_generated(*side, by_content="base" in file.paths) for side in sides):
            return GENERATED
        is_data = all(source_language(self.snapshots[side].entries[path]) in _DATA_LANGUAGES for side, path in sides)
        return DATA if is_data and sum(map(len, file.hunks)) > _LARGEST_DATA else None

    def _holds_secrets(self, revision: Revision, path: str) -> bool:
        """True for a secret file, and for a copy of one under any name."""
        is_copy = self.snapshots[revision].entries[path].blob in self._secret_blobs
        return _is_secret_file(path) or (is_copy and bool(self._text(revision, path).strip()))

    def _is_generated(self, revision: Revision, path: str, *, by_content: bool) -> bool:
        entry, kind = self.snapshots[revision].entries[path], language(path) or ""
        reasons = [self._rules.by_path(entry, kind)]
        if by_content:
            reasons.append(self._rules.by_content(entry.path, kind, self.snapshots[revision].read(entry)))
        return bool(_GENERATED_FILE.search(path)) or any(reason in _BY_A_PROGRAM for reason in reasons)

    @cached_property
    def _known_secrets(self) -> set[str]:
        """Values to mask even where nothing around them shows what they are."""
        files = [*self._secret_files, *(side for file in self.change.files for side in file.paths.items())]
        return distinctive([*self._own_secrets, *(each.value for file in files for each in self._secrets_in(*file))])

    def _find_secrets(self, revision: Revision, path: str) -> list[Secret]:
        return find_secrets(self._text(revision, path), is_code=_is_code(path))

    def _masked_lines(self, revision: Revision, path: str) -> list[str]:
        text = self.snapshots[revision].text(path) or ""
        masked = mask_secrets(text, self._known_secrets, is_code=_is_code(path))
        if masked != text:
            self.masked.add(path)
        return lines_of(masked)

    def _text(self, revision: Revision, path: str) -> str:
        """Returns a file unmasked, or nothing if it is binary or this clone lacks it."""
        with suppress(BaseUnavailableError):
            return self.snapshots[revision].text(path) or ""
        return ""


def _is_secret_file(path: str) -> bool:
    by_name = _SECRETS.search(path) or (_SECRETS_UNLESS_SOURCE.search(path) and language(path) in (None, "template"))
    return bool(by_name) and not _TEMPLATE.search(path)


def _is_code(path: str) -> bool:
    """True for source in which a string needs quotes."""
    return language(path) not in (None, "shell", "batch", "powershell", "template", "jupyter")


def _is_note(file: FileDiff) -> bool:
    """True for all new prose, and for an edit to a page that is named like a plan or notes."""
    if not all(_PROSE.search(path) for path in file.paths.values()) or _INSTRUCTIONS.search(file.path):
        return False
    return "base" not in file.paths or any(_NOTE_NAME.search(f"{path}.") for path in file.paths.values())
