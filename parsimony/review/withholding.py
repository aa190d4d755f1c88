"""Decides what the reviewer may see of a repository. The diff and every tool get their text from here alone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

from parsimony.core.errors import BaseUnavailableError
from parsimony.core.exclusion import matches
from parsimony.core.measurement import Measurement
from parsimony.review.change import Change, FileDiff
from parsimony.review.committed_files import is_source, lines_of, shown_path
from parsimony.review.findings import Finding, Revision, Severity
from parsimony.review.masking import Secret, distinctive, find_secrets, is_words, mask_secrets

SECRET, NOTES, LOCK, GENERATED, DATA, EXCLUDED = "secrets", "notes", "lock file", "generated", "large data", "excluded"


def _names(pattern: str) -> re.Pattern[str]:
    """Returns a pattern for the end of a path."""
    return re.compile(rf"(?:^|/)(?:{pattern})$", re.IGNORECASE | re.VERBOSE)


_ONLY_SECRETS = _names(
    r"""\.env([._-][^/]*)? | [^/]*\.(env|key|p8|p12|pfx|ppk|jks|keystore|kdbx) | id_(rsa|dsa|ecdsa|ed25519)[^/.]*
    | [._]netrc | \.pgpass | \.htpasswd | \.git-credentials | \.?credentials | \.dev\.vars | \.vault[_-]pass[^/]*"""
)
_OFTEN_SECRETS = _names(
    r"""[^/]*\.(pem|tfvars(\.json)?|tfstate(\.backup)?|kubeconfig|secrets?) | \.(envrc|npmrc|pypirc|s3cfg|my\.cnf)
    | kubeconfig | \.kube/config | \.docker/config\.json | \.?secrets/.*
    | ([^/]*[._-])?(secrets?|credentials|service[_-]?account)([._-][^/]*)?\.(json|ya?ml|toml|ini|properties|txt)"""
)
_TEMPLATE = _names(r"[^/]*[._-](example|sample|template|tmpl|dist)(\.\w+)?")
_LOCK_FILE = _names(
    r"""[^/]*\.(lock|lockb|lockfile) | [^/]*[.-]lock\.(json|ya?ml|hcl) | pylock\.([^/]*\.)?toml | go(\.work)?\.sum
    | npm-shrinkwrap\.json | (Package|Cartfile)\.resolved"""
)
_GENERATED_FILE = _names(
    r"""[^/]*(\.min\.(m?js|css) | \.(m?js|css)\.map | _pb2(_grpc)?\.pyi? | \.pb(\.gw)?\.(go|cc|h) | [._]generated\.\w+)
    | (node_modules|__generated__)/.*"""
)
_GENERATED_NOTICE = re.compile(
    r"\s*(#|//|/?\*|--|<!--|;|\"\"\")[\W_]*(this (file|code) (is|was|has been) )?"
    r"(@generated|auto(matically)?[- ]?generated|(code )?generated\b.*\bdo not (edit|modify))",
    re.IGNORECASE,
)
_NOTICE_LINES = 10
_PROSE = _names(r"[^/]*\.(md|mdc|markdown|rst|txt|adoc|org) | (?-i:[A-Z_]+)")
_NOTE_NAME = _names(
    r"""([^/]*[^a-z/])? ( plan(s|ning)? | notes? | todos? | tasks | scratch(pad)? | summary | hand-?(off|over)
        | journal | worklog | thoughts | reasoning | rationale | approach | analysis | design | decisions | walkthrough
        | progress | implementation | investigation | memory | pr | claude | agents | gemini ) ([^a-z/][^/]*)?
    | ( [._]?(plan(s|ning)?|notes|scratch|thoughts|memory-bank) | \.(claude|cursor|codex|kiro|specify|specstory) )/.*
    | \.aider[^/]*"""
)
_INSTRUCTIONS = _names(r"\.claude/(agents|commands|skills)/.* | (requirements|constraints|CMakeLists)[^/]*\.txt")
_ROOT_MARKDOWN = re.compile(r"(?!readme|change|contributing|licen[cs]e|security|code.of)[^/]*\.md", re.IGNORECASE)
_SAMPLE = re.compile(r"(^|[/_.-])(tests?|testdata|conftest|spec|fixtures?|examples?|samples?|docs?|md|rst)([/_.-]|$)")
# The most characters of diff that a data file may have.
_DATA_LIMITS = {"txt": 100_000} | dict.fromkeys(
    ("csv", "tsv", "json", "jsonl", "ndjson", "geojson", "xml", "svg", "log", "dat", "har", "snap"), 20_000
)
_LARGEST_SCANNED = 1 << 20  # of the files that the branch leaves alone, for what its tests may print
_SHORTEST_PHRASE = 6  # masking "fix" or "test" would garble a test's output, and hide nothing


class VisibleFiles:
    """The files of a change's two commits, less those that are withheld, and with their secrets masked."""

    def __init__(self, change: Change, exclude: Sequence[str] = (), own_secrets: Sequence[str] = ()) -> None:
        self.change, self.snapshots = change, change.snapshots
        self._exclude, self._own_secrets = tuple(exclude), own_secrets
        self._wanted = tuple(glob[1:] for glob in exclude if glob.startswith("!"))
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
        """Yields a finding for each line on which the branch commits a secret. None quotes it."""
        old = "\n".join(self._text("base", file.paths["base"]) for file in self.change.files if "base" in file.paths)
        for file in self.change.files:
            if "head" not in file.paths or self.withheld.get(file.path) == EXCLUDED:
                continue
            in_secret_file = self.withheld.get(file.path) == SECRET
            found: dict[int, tuple[Severity, str]] = {}
            for secret in sorted(self._secrets_in("head", file.path), key=lambda each: each.certain):
                if secret.value in old:
                    continue
                if secret.certain or in_secret_file:
                    found[secret.line] = "blocker", f"a secret ({secret.kind})"
                elif not (is_words(secret.value) or _SAMPLE.search(file.path.lower()) or file.path in self.withheld):
                    found[secret.line] = "should-fix", f"what looks like a secret ({secret.kind})"
            if not found and self._is_new_secret_file(file):
                found[1] = "blocker", "a file of secrets"
            for line, (severity, what) in sorted(found.items())[: 1 if in_secret_file else None]:
                yield Finding(
                    severity=severity,
                    file=file.path,
                    line=line,
                    revision="head",
                    problem=f"The branch commits {what}. Revoke it and take it out of the history, or, if it is "
                    "made up, name the file in `exclude`.",
                    trigger="Anyone who can read the repository can use it.",
                    verified=True,
                )

    def _reason_for_changed(self, file: FileDiff) -> str | None:
        """A rename takes no file out of hiding, and no file that was written by hand becomes a generated one."""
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
        if all(self._is_generated(*side) for side in sides):
            return GENERATED
        limit = _DATA_LIMITS.get(file.path.lower().rpartition(".")[2])
        return DATA if limit and sum(map(len, file.hunks)) > limit else None

    def _holds_secrets(self, revision: Revision, path: str) -> bool:
        """True for a secret file, and for a copy of one under any name."""
        is_copy = self.snapshots[revision].entries[path].blob in self._secret_blobs
        return _is_secret_file(path) or (is_copy and bool(self._text(revision, path).strip()))

    def _is_new_secret_file(self, file: FileDiff) -> bool:
        """True if a file that exists to hold secrets is new, or leaves its name with other content."""
        new = self.snapshots["head"].entries[file.path]
        if file.paths.get("base") == file.path or not new.is_file or not self.snapshots["head"].read(new).strip():
            return False
        is_moved = "base" in file.paths and self.snapshots["base"].entries[file.paths["base"]].blob == new.blob
        return not is_moved and any(
            _ONLY_SECRETS.search(path) and _is_secret_file(path) for path in file.paths.values()
        )

    def _is_generated(self, revision: Revision, path: str) -> bool:
        header = self._text(revision, path).removeprefix("\\ufeff")[:2000].split("\n")[:_NOTICE_LINES]
        by_name = _GENERATED_FILE.search(path) or matches(self._declared_generated, path)
        return bool(by_name or any(map(_GENERATED_NOTICE.match, header)))

    @cached_property
    def _declared_generated(self) -> tuple[str, ...]:
        """The globs that the base branch's .gitattributes calls `linguist-generated`."""
        attributes = self.change.repository.read(self.change.base.commit, ".gitattributes") or b""
        rules = re.findall(
            r"(?m)^([^#\s]\S*).*\s([-!]?)linguist-generated(=false)?", attributes.decode(errors="replace")
        )
        return tuple("!" * bool(unset or false) + glob for glob, unset, false in rules)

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
    by_name = _ONLY_SECRETS.search(path) or (_OFTEN_SECRETS.search(path) and not is_source(path))
    return bool(by_name) and not _TEMPLATE.search(path)


def _is_code(path: str) -> bool:
    """True for source in which a string needs quotes."""
    return is_source(path) and not path.endswith("sh")


def _is_note(file: FileDiff) -> bool:
    """True for prose that is named like a plan or notes, and for a new page of no usual kind in the root."""
    if not all(_PROSE.search(path) for path in file.paths.values()) or _INSTRUCTIONS.search(file.path):
        return False
    is_new_in_root = "base" not in file.paths and _ROOT_MARKDOWN.fullmatch(file.path)
    return bool(is_new_in_root or any(map(_NOTE_NAME.search, file.paths.values())))
