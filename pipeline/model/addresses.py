"""Tells URLs from paths, and takes secrets out of them."""

import re

from parsimony.core.errors import InputError

_URL = re.compile(r"^[A-Za-z][A-Za-z0-9+.-]*(://|::)")
_USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
# After a space, ? and # end the address only where `name=` follows: the text may be a sentence.
_BEFORE_TAIL = r"://[^\s?#]*(?=[?#])|://[^\n?#]*(?=[?#][\w.%-]+=)"
_TAIL_IN_TEXT = re.compile(rf"({_BEFORE_TAIL})\S*?(?=['\"]?(\s|$))")
_TAIL_OF_ADDRESS = re.compile(rf"^([\w+.:-]+?(?:{_BEFORE_TAIL})).*", re.DOTALL)
# What may be a password that holds /, ? or #. A plain host before those shows that the @ belongs to the path.
_PLAIN_HOST = r"([^/?#\s]*@)?(localhost|[\w-]+(\.[\w-]+)+|\[[\da-fA-F:]+\])(:\d+)?[/?]"
_BROKEN_USER_INFO = re.compile(rf"(?<=://)(?!{_PLAIN_HOST})[^/?#\s:@]*[:@](?!:)[^/?#\s]*[/?#]\S*@")
_SPACED_USER_INFO = re.compile(r"://[^/\s]*\s[^/]*@|://[^/\s:]*:(?!\d+/)[^@\s]*\s.*@")
# Only a web server ignores a fragment, and S3 has no query. Elsewhere they would be stored or sent as part of a name.
_TAIL_AS_NAME = re.compile(r"(?!https?://).*#|s3a?://.*\?(?!versionId=[^&]*$)[\w.%-]+=", re.IGNORECASE)
UNCLEAR_ADDRESS = (
    "has a password, query or fragment that cannot be told from the rest of the address; in a user name or password "
    "write / as %2F, ? as %3F, # as %23 and a space as %20, and in a path write @ as %40, ? as %3F and # as %23"
)


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def is_http(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def without_secrets(text: str) -> str:
    """Drop the credentials, the query and the fragment of an address, or of every URL in a message."""
    text = _USER_INFO.sub("", _BROKEN_USER_INFO.sub("", text))
    return _TAIL_IN_TEXT.sub(r"\1", _TAIL_OF_ADDRESS.sub(r"\1", text))


def is_unclear_address(location: str) -> bool:
    """True if a secret in it could be taken for a host or a path, and so be sent or written as one."""
    return is_url(location) and bool(
        _BROKEN_USER_INFO.search(location) or _SPACED_USER_INFO.search(location) or _TAIL_AS_NAME.match(location)
    )


def refuse_unclear_address(location: str) -> None:
    if is_unclear_address(location):
        raise InputError(f"the {location.partition(':')[0]} address {UNCLEAR_ADDRESS}")
