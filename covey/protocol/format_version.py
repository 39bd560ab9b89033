"""Raising a workspace's format, in the commit that first writes something which an older covey would misread."""

from covey.protocol.formats import yaml_text
from covey.protocol.formats.text import BOM, decode
from covey.protocol.layout import CONFIG
from covey.protocol.settings.config import NEWEST_FORMAT
from covey.protocol.snapshot import Draft


def require_newest(draft: Draft) -> None:
    if draft.team.config.format == NEWEST_FORMAT:
        return
    text = decode(draft.read(CONFIG) or b"", CONFIG)
    start = BOM if text.startswith(BOM) else ""
    raised = yaml_text.update(text.removeprefix(BOM), CONFIG, {"format": NEWEST_FORMAT})
    draft.write(CONFIG, (start + raised).encode())
