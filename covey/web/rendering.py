"""Templates."""

from typing import Any

import jinja2
from starlette.responses import HTMLResponse

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("covey.web"), autoescape=True)


def render(template: str, code: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render(values), code)
