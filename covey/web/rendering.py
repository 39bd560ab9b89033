"""Templates. Every value is escaped: text from tasks, models and events never becomes markup."""

import re
from datetime import datetime
from typing import Any
from zlib import crc32

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup
from starlette.responses import HTMLResponse

from covey.protocol.formats import local
from covey.protocol.formats.text import fold, one_line, printable
from covey.protocol.tasks.history_wording import history_line
from covey.protocol.turns.outcome_wording import restated_summary
from covey.translation import _, language, ngettext, pgettext
from covey.web.markdown import markdown

_HUES = 8


def _shown(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@jinja2.pass_context
def _when(context: Context, moment: datetime) -> str:
    return local.when(moment, context["now"], context["zone"])


@jinja2.pass_context
def _hue(context: Context, role: str) -> str:
    """The CSS class of a role's colour. It goes by the role's place in the team, so the first eight all differ."""
    names = [fold(each.name) for each in context["roles"]]
    number = names.index(fold(role)) if fold(role) in names else crc32(role.encode())
    return f"hue{number % _HUES}"


def _with_commands(sentence: str) -> Markup:
    """Show what stands between backticks as code. Only for covey's own sentences."""
    pieces = re.split("`([^`]+)`", printable(sentence))
    return Markup().join(Markup("<code>%s</code>") % piece if n % 2 else piece for n, piece in enumerate(pieces))


def _duration(seconds: float) -> str:
    return local.duration(seconds if seconds < 60 else round(seconds / 60) * 60)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("covey.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=["jinja2.ext.i18n"],
)
_TEMPLATES.policies["ext.i18n.trimmed"] = True
_TEMPLATES.install_gettext_callables(_, ngettext, newstyle=True, pgettext=pgettext)  # type: ignore[attr-defined]
_TEMPLATES.filters |= {
    "when": _when,
    "hue": _hue,
    "commands": _with_commands,
    "history_line": history_line,
    "restated": restated_summary,
    "line": one_line,
    "markdown": markdown,
    "thousands": local.number,
    "duration": _duration,
    "span": lambda delta: _duration(delta.total_seconds()),
}


def render(template: str, code: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render(values, lang=language.get()), code)
