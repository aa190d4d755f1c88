"""Finds a Python literal in a text, however it is spelled there."""

import ast
import re
import warnings
from functools import cached_property

_LITERAL = re.compile(
    r"""(?<![\w.])(?:[rRbBuU]{0,2}(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|\.?\d[\w.]*+(?:(?<=[eE])[+-]\d+)?)"""
)
_LONGEST_NUMBER = 300
_SQUEEZE = str.maketrans("'[]{}", '"()()', " \t\r\n")
_NO_TEST_CODE = re.compile(r"^(?:-|@@|index |diff |\+\+\+ ).*|^\+", re.MULTILINE)


class LiteralSearch:
    """Looks for a literal in text that need not parse, however it is spelled there.

    Each method takes a literal as `repr` spells it.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._found: dict[tuple[str, str, str], bool] = {}

    def has_number(self, number: str) -> bool:
        return self._has(number, r"{0}(?<![\w.]{0})(?!\w|\.\d)", self._spellings)

    def has_word(self, word: str) -> bool:
        # A pattern that starts with plain text is searched for much faster.
        pattern = "{0}" + r"(?<!\w{0})" * word[:1].isalnum() + r"(?!\w)" * word[-1:].isalnum()
        return self._has(word, pattern, self._text) or self._has(word, pattern, self._string_spellings)

    def has_fragment(self, fragment: str) -> bool:
        return fragment in self._string_spellings

    def has_string(self, string: str) -> bool:
        return string.replace("'", '"') in self._double_quoted

    def has_display(self, display: str) -> bool:
        """Whether the text holds the list, tuple, set or dict, whatever its brackets and white space."""
        return _squeeze(display) in self._squeezed

    def _has(self, word: str, pattern: str, text: str) -> bool:
        if word not in text:
            return False
        if (key := (word, pattern, text)) not in self._found:
            self._found[key] = bool(re.search(pattern.format(re.escape(word)), text))
        return self._found[key]

    @cached_property
    def _spellings(self) -> str:
        """The text as it is, since a quote in a comment can mislead, and then with literals as `repr` spells them."""
        with warnings.catch_warnings(action="ignore"):
            respelled = _LITERAL.sub(_respell, self._text)
        return self._text if respelled == self._text else f"{self._text}\n{respelled}"

    @cached_property
    def _string_spellings(self) -> str:
        escaped = [line for line in self._text.split("\n") if "\\" in line] if "\\" in self._text else []
        return self._text + "\n" + LiteralSearch("\n".join(escaped))._spellings if escaped else self._text

    @cached_property
    def _double_quoted(self) -> str:
        return self._string_spellings.replace("'", '"')

    @cached_property
    def _squeezed(self) -> str:
        return _squeeze(self._spellings)


def _respell(match: re.Match[str]) -> str:
    text = match[0]
    is_plain_string = text[0] in "'\"" and "\\" not in text
    if is_plain_string or text.isdigit() or (text[-1] not in "'\"" and len(text) > _LONGEST_NUMBER):
        return text
    try:
        return repr(ast.literal_eval(text))
    except (SyntaxError, ValueError):
        return text


def _squeeze(text: str) -> str:
    return text.translate(_SQUEEZE).replace(",)", ")")


def search_of_tests(tests: str) -> LiteralSearch:
    """A search of the lines that a test patch adds or keeps. Text that is no diff is taken as it is."""
    return LiteralSearch(_NO_TEST_CODE.sub("", tests) if "@@ -" in tests else tests)
