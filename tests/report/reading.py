"""A page's text, without a browser."""

import html
import re

from midas.report.run_page import render_run


def section(detail, name):
    """The words of one section, as a reader meets them."""
    markup = re.search(rf'<section id="{name}".*?</section>', render_run(detail), re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())
