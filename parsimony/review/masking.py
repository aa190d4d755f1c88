"""Finds secrets in text, and masks them. The scanner's rules know services' keys, and ours know passwords by name."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from parsimony.review.settings import import_extra

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

WITHHELD = "[withheld]"

_SECRET_VARIABLE = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$", re.IGNORECASE)
_SHORTEST_SECRET = 8  # local servers are given stand-ins such as "none", which are ordinary words too

# What the scanner leaves out: a private key that is cut short, half of an AWS pair, and a value with no known form.
_FORMS = {
    "private-key": re.compile(
        rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\n)++"
        rb"(?P<value>[\w+/=\s\\]+(?=-----END)|[\w+/=-]{6,}+(?:(?:\s|\\n)+[\w+/=]{16,}+)*)"
    ),
    "aws-access-key": re.compile(rb"\b(?P<value>A[KS]IA[A-Z0-9]{16})\b"),
    "authorization": re.compile(rb"\b(?:Bearer|Basic) (?P<value>(?=[^\s\d]{0,200}[\d=])[\w.~+/=-]{12,})"),
}
# A telling name, then whatever leads to its value. `weak` and `near` need a value that is more than words.
_NAMED_VALUE = re.compile(
    rb"""(?: (?: pass(?:word|wd|phrase) | [_.-]pass | \bpass(?=[:=]) | [_.;-]pwd? | secret
               | (?:api|access|private|secret|auth|signing|encryption|master)[_-]?key
               | (?P<ambiguous> token | credentials? | (?-i:_KEY) ) | (?P<weak> [_.-]key | salt ) )
             (?: _?\d+ | _(?:base|prod|production|live|staging|dev|test) )?
             (?: ["'\]]{0,2} (?: :\ ?\w+\ (?==\ ["']) )?
                 (?: [ \t]* (?: => | [=!]==? | :?= | :(?!:) ) | ,? \s+ "?value"?\ *[:=] | \)\ (?:or|\|\||\?\?) )
                 [ \t]* (?: (?: [(\\] | [>|][+-]? ) \r?\n\s* | \r?\n\s*(?=["'][^\n:]*$) )?  # it may be on the next line
               | (?<=(?-i:[A-Z])) ["'], \s* (?:default=)? (?=["']) | > (?=[^<\s]{4,200}</)
               | (?P<near> (?: ["'],\s* | (?:\ [\w"'@.-]+){0,3}? :?\ ) (?=\S{0,200}[\d@\#$%^&*+=]) (?=\S{7}) ) )
           | \b(?:mysql|mariadb)\w*\ .{0,200}?(?<=\ )-p | \bcurl\ .{0,200}?(?:-u|--user)\ [\w.@-]+: )
         (?= [bru@]? (?P<quote>["'`]) (?P<quoted> (?: \\. | (?!(?P=quote))[^\n\\] ){4,4000} ) (?P=quote)
           | ["']? (?P<bare> [^\s"'`]\S{3,4000} ) )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NO_VALUE = re.compile(
    r"""\$([{(] | [A-Z_]+\b | [a-z_]+$) | \{.*\} | \{\{ | <.*> | %[(s]  # a variable, or a place in a template
      | [\s,;)\]"'`] | [+.].*[+.]\s*$  # the code between two strings
      | \*+$ | \[withheld | (?i:true|false|null|none)\b""",
    re.VERBOSE,
)
_EXPRESSION = re.compile(r"[\w.]+[(\[]")
_WORDS = re.compile(r"(?:[^\W\d]|[ .,:;/!?'\"`()\[\]-])*+")


class Secret(NamedTuple):
    line: int
    value: str
    kind: str
    certain: bool  # by its form, and not only by the name before it


def find_secrets(text: str, *, is_code: bool = False) -> list[Secret]:
    """Returns the secrets in a text, in order. In code, a value without quotes is an expression and no secret."""
    content = _encode(text)
    secrets, line, counted = [], 1, 0
    for start, end, kind, certain in sorted(_spans(content, is_code)):
        line, counted = line + content.count(b"\n", counted, start), start
        secrets.append(Secret(line, content[start:end].decode("utf-8", "ignore"), kind, certain))
    return secrets


def mask_secrets(text: str, known: Iterable[str], *, is_code: bool = False) -> str:
    """Returns the text without its secrets, or the `known` ones. Every line keeps its number."""
    content, pieces, done = _encode(text), [], 0
    spans = [(start, end) for start, end, _, _ in _spans(content, is_code)]
    # All are found before any is masked: masking a piece of one would hide the rest from its rule.
    for phrase in (phrase for phrase in map(_encode, known) if phrase in content):
        spans += [match.span() for match in re.finditer(re.escape(phrase), content)]
    for start, end in sorted(spans):
        if end > done:
            hidden = WITHHELD * (start >= done) + f"\n{WITHHELD}" * content.count(b"\n", max(start, done), end)
            pieces += [content[done:start], hidden.encode()]
            done = end
    return b"".join([*pieces, content[done:]]).decode("utf-8", "replace")


def mask_phrases(text: str, phrases: Iterable[str]) -> str:
    for phrase in sorted(phrases, key=len, reverse=True):
        text = text.replace(phrase, WITHHELD)
    return text


def own_secrets(base_url: str) -> list[str]:
    """Returns the keys and passwords in our environment and in the base URL."""
    url = urlsplit(base_url)
    values = [value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)]
    values += [url.password or url.username or "", *(value for _, value in parse_qsl(url.query))]
    return [value for value in values if len(value) >= _SHORTEST_SECRET]


def distinctive(values: Iterable[str]) -> set[str]:
    """Returns the lines of the values that can be masked wherever they stand, without taking a word out of code."""
    lines = (line.strip() for value in values for line in value.split("\n"))
    return {line for line in lines if len(line) >= _SHORTEST_SECRET and not (is_words(line) or _EXPRESSION.match(line))}


def is_words(value: str) -> bool:
    """True if the value has only letters and punctuation, like a label or a placeholder."""
    return bool(_WORDS.fullmatch(value))


def _spans(content: bytes, is_code: bool) -> Iterator[tuple[int, int, str, bool]]:
    for found in _scanner().scan(content):
        facts = found.to_dict()
        certain = found.visible and facts["confidence"] == "high"
        place = facts["location"]
        yield place["start_offset"], place["end_offset"], found.rule_id.partition(".")[2], certain
    for kind, form in _FORMS.items():
        for match in form.finditer(content):
            yield *match.span("value"), kind, kind == "private-key" and len(match["value"]) >= 64
    for match in _NAMED_VALUE.finditer(content):
        group = "quoted" if match["quoted"] else "bare"
        value = match[group].decode("utf-8", "replace")
        if _NO_VALUE.match(value) or (group == "bare" and (is_code or _EXPRESSION.match(value))):
            continue
        if (match["weak"] or match["near"]) and (is_words(value) or not re.search(r"[^\W\d]", value) or len(value) < 7):
            continue
        if not (match["ambiguous"] and len(value) < (12 if is_words(value) else 8)):  # a parser's token, say
            yield *match.span(group), "password", False


def _encode(text: str) -> bytes:
    """Returns UTF-8 with no NUL, at which the scanner would guess another encoding and count other offsets."""
    return text.replace("\0", "").encode("utf-8", "backslashreplace")


@cache
def _scanner() -> "Scanner":
    """Returns a scanner that obeys no comment such as `gitleaks:allow`. Only its validator would use the network."""
    kingfisher = import_extra("kingfisher_sdk", "the secret scanner")
    scanner: Scanner = kingfisher.Scanner(kingfisher.Rules(confidence="low"))
    return scanner
