"""A run as one HTML file. The figures come from the code behind `rank` and `compare`; the page only draws them."""

from pipeline.report.contents import Contents, page_contents
from pipeline.report.document import render

__all__ = ["Contents", "page_contents", "render"]
