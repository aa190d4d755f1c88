"""Tells from its content that a file with a source file's name was not written by hand, or is no code."""

import re

from parsimony.core.exclusion import GENERATED

NOT_SOURCE, MINIFIED = "not_source", "minified"

_HEADER_BYTES = 16_384
_LONG_LINE = 500

# Comments, docstrings, and the few lines of code that may stand above a notice.
_HEADER = re.compile(
    r"""(?: \s+ | (?://|\#).* | /\*(?s:.*?)(?:\*/|\Z) | (\"\"\"|''')(?s:.*?)(?:\1|\Z) | =begin(?s:.*?)=end
          | <\?php | declare\(.* | (?:package|import|using|namespace)\ .* | ['"]use\ strict['"];? )*""",
    re.VERBOSE,
)
_DOCSTRING = re.compile(r"(\"\"\"|''').*?\1", re.DOTALL)
_QUOTED_COMMENT = re.compile(r"^[ \t]*[#/*].*", re.MULTILINE)
_MAY_BE_NOTICE = re.compile("generated|bison", re.IGNORECASE)
_BUNDLERS_MARK = re.compile(
    rb"^(?://# sourceMappingURL=|/\*{6}/ .*webpackBootstrap|var __defProp = Object\.defineProperty;)", re.MULTILINE
)
_STRING = re.compile(rb""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'""")
_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!DOCTYPE TS|TS version)")


def content_reason(content: bytes, language: str) -> str | None:
    """Why a file with this content does not count, or None."""
    if content.startswith(b"version https://git-lfs.github.com/spec/"):
        return NOT_SOURCE
    if language == "typescript" and (_XML.match(content) or _is_video(content)):
        return NOT_SOURCE
    if language == "javascript" and _is_minified(content):
        return MINIFIED
    is_bundle = language == "javascript" and _BUNDLERS_MARK.search(content)
    return GENERATED if is_bundle or _has_generators_notice(content) else None


def _has_generators_notice(content: bytes) -> bool:
    start = _HEADER.match(content[:_HEADER_BYTES].decode("utf-8-sig", "replace"))
    header = _DOCSTRING.sub(lambda text: _QUOTED_COMMENT.sub("", text[0]), start[0].replace("\r", "") if start else "")
    if not _MAY_BE_NOTICE.search(header):
        return False
    from parsimony.git.generator_notices import is_generators_notice  # its patterns are slow to compile

    return is_generators_notice(header)


def _is_video(content: bytes) -> bool:
    """True for an MPEG transport stream, whose packets start with the same byte. A camera's have 4 more before it."""
    starts = (content[first : 8 * size : size] for first, size in ((0, 188), (4, 192)))
    return any(len(each) > 1 and set(each) == {0x47} for each in starts)


def _is_minified(content: bytes) -> bool:
    """True if most of the code is on long lines with few spaces. A long string is no code."""
    if max(map(len, content.split(b"\n"))) <= _LONG_LINE:
        return False
    code = _STRING.sub(b'""', content)
    dense = (line for line in code.split(b"\n") if len(line) > _LONG_LINE and 6 * line.count(b" ") < len(line))
    return 2 * sum(len(line) for line in dense if b";" in line or b"=" in line) > len(code)
