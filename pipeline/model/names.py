"""Names of tasks and submissions: their one spelling, and short lists of them for messages."""

import re
import unicodedata
from collections.abc import Iterable


def composed(name: str) -> str:
    """macOS stores an accent as a character of its own. A name must be the same on every machine."""
    return unicodedata.normalize("NFC", name)


def first_names(names: Iterable[str]) -> str:
    names = sorted(set(names))
    return ", ".join(name[:80] for name in names[:3]) + (", ..." if len(names) > 3 else "")


def short_name(config: str) -> str:
    return re.sub(r"^(deepswe-v[\d.]+_)?(mini_swe_agent_)?", "", config)


_OTHER_NAMES = {
    "py": "python",
    "python3": "python",
    "js": "javascript",
    "ts": "typescript",
    "golang": "go",
    "rs": "rust",
    "cpp": "c++",
    "csharp": "c#",
}


def language_name(text: str) -> str:
    return _OTHER_NAMES.get(text.lower(), text.lower())
