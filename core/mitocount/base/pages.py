"""Filling the page templates. Everything that users wrote is escaped."""

import base64
import hashlib
from typing import Any

import jinja2
from markupsafe import Markup

# The only script that a page may run. Unlike navigator.clipboard, this way also works over plain HTTP.
_COPY = Markup("""document.getElementById("copy").onclick = event => {
  getSelection().selectAllChildren(document.getElementById("sentence"));
  event.target.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
};""")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mitocount", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    copy_script=_COPY, copy_script_hash=base64.b64encode(hashlib.sha256(_COPY.encode()).digest()).decode()
)


def render(template: str, **values: Any) -> str:
    """A template lies beside the code that fills it, and is named as report/slide.html."""
    return _TEMPLATES.get_template(template).render(values)


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
