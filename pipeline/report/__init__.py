"""A run as one HTML file. Every figure is computed here, by the code behind `rank` and `compare`; the page only draws."""

from pipeline.report.contents import Limits, page_contents
from pipeline.report.document import render

__all__ = ["Limits", "page_contents", "render"]
