"""Tells URLs from paths, and takes secrets out of them."""

import re

from parsimony.core.errors import InputError

_URL = re.compile(r"^[A-Za-z][A-Za-z0-9+.-]*(://|::)")
_USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
# After a space, a question mark starts a query only where `name=` follows: the text may be a sentence.
_QUERY = re.compile(r"(://[^\s?]*|://[^\n?]*(?=\?[\w.%-]+=))\?[^\s'\"]*")
# What may be a password that holds /, ? or #. A plain host before those shows that the @ belongs to the path.
_PLAIN_HOST = r"([^/?#\s]*@)?(localhost|[\w-]+(\.[\w-]+)+|\[[\da-fA-F:]+\])(:\d+)?[/?]"
_BROKEN_USER_INFO = re.compile(rf"(?<=://)(?!{_PLAIN_HOST})[^/?#\s:@]*[:@](?!:)[^/?#\s]*[/?#]\S*@")
_SPACED_USER_INFO = re.compile(r"://[^/\s]*\s[^/]*@|://[^/\s:]*:(?!\d+/)[^@\s]*\s.*@")
UNCLEAR_ADDRESS = (
    "has a user name or password that cannot be told from the rest of the address; "
    "in those, write / as %2F, ? as %3F, # as %23 and a space as %20, and in a path write @ as %40"
)


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def is_http(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def without_secrets(text: str) -> str:
    """Drop the credentials and the query of every URL in `text`."""
    return _QUERY.sub(r"\1", _USER_INFO.sub("", _BROKEN_USER_INFO.sub("", text)))


def is_unclear_address(location: str) -> bool:
    """True if a part of its password could be taken for a host or a path, and so be sent or written as one."""
    return is_url(location) and bool(_BROKEN_USER_INFO.search(location) or _SPACED_USER_INFO.search(location))


def refuse_unclear_address(location: str) -> None:
    if is_unclear_address(location):
        raise InputError(f"the {location.partition(':')[0]} address {UNCLEAR_ADDRESS}")
