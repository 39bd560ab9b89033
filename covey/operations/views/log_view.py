"""Whatever `covey log` found under a name."""

from datetime import datetime

from covey.operations.log import CommitDetail, Detail, FileLog
from covey.operations.views import history_view, turn_view
from covey.operations.views.spans import Span


def found(found: Detail | CommitDetail | FileLog, now: datetime) -> list[Span]:
    if isinstance(found, FileLog):
        return history_view.file_log(found, now)
    if isinstance(found, CommitDetail):
        return history_view.commit_detail(found, now)
    return turn_view.detail(found, now)
