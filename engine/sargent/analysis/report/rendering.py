"""The Jinja2 environment of the report, and its style sheet."""

from base64 import b64encode
from hashlib import sha256
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sargent.analysis.contrast.drivers import format_rounded_percentage
from sargent.analysis.visualization.palette import PALETTE_SIZE, get_cluster_colors
from sargent.formatting import format_count, format_list, format_number, format_percentage
from sargent.version import __version__

MAX_TEXT_LENGTH = 600


def _limit_text(value: Any) -> Any:
    """Shorten a cell or name of any length, and replace NUL, which HTML cannot hold."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return value[:MAX_TEXT_LENGTH].replace("\0", "\ufffd") + "…" * (len(value) > MAX_TEXT_LENGTH)


_ENVIRONMENT = Environment(
    loader=PackageLoader("sargent.analysis.report"),
    autoescape=True,
    finalize=_limit_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(
    counted=format_count,
    listed=format_list,
    number=format_number,
    percent=format_percentage,
    share=format_rounded_percentage,
    grouped="{:,}".format,
)
_ENVIRONMENT.globals.update(PALETTE_SIZE=PALETTE_SIZE, version=__version__, zip=zip)


def render_page(cluster_count: int, **context: Any) -> str:
    """Render `report.html` with `context`, and a style sheet with colors for `cluster_count` clusters."""
    light, dark = (get_cluster_colors(min(cluster_count, PALETTE_SIZE), is_dark) for is_dark in (False, True))
    style = _ENVIRONMENT.get_template("report.css").render(light_colors=light, dark_colors=dark)
    style_digest = b64encode(sha256(style.encode()).digest()).decode()
    return _ENVIRONMENT.get_template("report.html").render(context, style=Markup(style), style_digest=style_digest)
