"""Puts the markup, styles, scripts, chart library and data into one file that may load nothing else.

There is no build step: the files of `page/` are inlined as they are. They are formatted by Prettier at 120 columns.

To update Chart.js, run this in an empty folder, edit `vendor/VERSIONS`, and run tests/pipeline/report with `chromium`
on the PATH:

    npm install --prefix . chart.js
    vendor=PROJECT/pipeline/report/vendor
    cp node_modules/chart.js/dist/chart.umd.min.js $vendor/
    cp node_modules/chart.js/LICENSE* $vendor/chart.js.LICENSE
    cp node_modules/@kurkle/color/LICENSE* $vendor/kurkle-color.LICENSE
"""

import base64
import gzip
import hashlib
import html
import json
import re
from importlib.resources import files
from string import Template
from typing import Any

from pipeline.io.escaping import escape_terminal
from pipeline.report.contents import Contents

_STYLES = ("base", "controls", "tables", "figures")
# The scripts share one scope. A file's top-level statements may use only the files before it.
_SCRIPTS = (
    "dom",
    "data",
    "format",
    "state",
    "controls",
    "table",
    "bars",
    "charts",
    "points",
    "image",
    "ranking",
    "submission",
    "tradeoff",
    "task",
    "code",
    "lists",
    "compare",
    "distribution",
    "trend",
    "coverage",
    "about",
    "main",
)
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")  # these would reorder the figures around a name
_SOURCE_MAP = re.compile(r"^//# sourceMappingURL=.*$", re.MULTILINE)


def render(contents: Contents) -> bytes:
    """The page's HTML, in UTF-8."""
    style = "\n".join(_source(f"page/styles/{name}.css") for name in _STYLES)
    script = "\n".join(_source(f"page/scripts/{name}.js") for name in _SCRIPTS)
    library = _library()
    policy = (
        f"default-src 'none'; script-src {_hash(library)} {_hash(script)}; style-src {_hash(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = Template(_source("page/page.html")).substitute(
        policy=policy,
        title=html.escape(escape_terminal(contents.summary["name"])),
        style=style,
        summary=_json(contents.summary).replace(b"<", rb"\u003c").decode(),
        details=base64.b64encode(gzip.compress(_json(contents.details), compresslevel=6, mtime=0)).decode(),
        library=library,
        script=script,
    )
    return page.encode()


def _source(path: str) -> str:
    return files(__package__).joinpath(path).read_text("utf-8")


def _library() -> str:
    """Chart.js under its licences, which every copy must carry."""
    licences = "\n".join(_source(f"vendor/{name}.LICENSE") for name in ("chart.js", "kurkle-color"))
    return f"/*\n{licences}*/\n" + _SOURCE_MAP.sub("", _source("vendor/chart.umd.min.js"))


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _json(value: Any) -> bytes:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    text = _DIRECTION_MARKS.sub(lambda mark: rf"\\u{ord(mark[0]):04x}", text)
    return text.encode("utf-8", "backslashreplace")
