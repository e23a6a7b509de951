"""Fills a template into one HTML file that loads nothing."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from midas.report import formats

_STYLESHEETS = ("theme.css", "page.css", "charts.css", "run.css", "tree.css", "rows.css")
_FILTERS = (
    formats.counted,
    formats.dollars,
    formats.duration,
    formats.interval,
    formats.percent,
    formats.relative,
    formats.score,
    formats.short,
    formats.signed,
    formats.whole,
)


def render_page(template: str, **values: object) -> str:
    """The page, with every value escaped and the styles and script inlined."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {function.__name__: function for function in _FILTERS}
    style, script = _static(*_STYLESHEETS), _static("run.js")
    environment.globals |= {
        "style": Markup(style),
        "script": Markup(script),
        "security_policy": _security_policy(style, script),
    }
    return environment


def _static(*names: str) -> str:
    folder = files(__package__) / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _security_policy(style: str, script: str) -> str:
    """Only these two texts may run, so even markup that escaped escaping could do nothing."""
    return (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "base-uri 'none'; form-action 'none'"
    )


def _digest(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
