"""Names of tasks and submissions: their one spelling, and short lists of them for messages."""

import re
import unicodedata
from collections.abc import Iterable


def composed(name: str) -> str:
    """The name in Unicode's composed form, so that it is the same on macOS, which stores accents apart."""
    return unicodedata.normalize("NFC", name)


def first_names(names: Iterable[str]) -> str:
    """The first three names in sorted order, for a message."""
    names = sorted(set(names))
    return ", ".join(name[:80] for name in names[:3]) + (", ..." if len(names) > 3 else "")


def short_name(config: str) -> str:
    """The name of a DeepSWE configuration without its release and harness."""
    return re.sub(r"^(deepswe-v[\d.]+_)?(mini_swe_agent_)?", "", config)
