"""Keeps other people's text from acting as control codes."""

import unicodedata

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}  # controls, direction marks, lone surrogates, line separators


def escape_terminal(text: str, keep: str = "") -> str:
    """Spell out control and escape codes, except the characters in `keep`."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1] if char not in keep and unicodedata.category(char) in _HIDDEN_CATEGORIES else char
        for char in text
    )
