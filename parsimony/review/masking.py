"""Masks keys, and the author's own words, in text that came from a server or a test command."""

import os
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, urlsplit

WITHHELD = "[withheld]"

_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$", re.IGNORECASE)
_SHORTEST_SECRET = 8  # local servers are given stand-ins such as "none", which are ordinary words too


def own_secrets(base_url: str) -> list[str]:
    """Returns the keys and passwords in our environment and in the base URL."""
    url = urlsplit(base_url)
    values = [value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    values += [url.password or url.username or "", *(value for _, value in parse_qsl(url.query))]
    return [value for value in values if len(value) >= _SHORTEST_SECRET]


def mask(text: str, phrases: Iterable[str]) -> str:
    for phrase in sorted(phrases, key=len, reverse=True):
        text = text.replace(phrase, WITHHELD)
    return text
