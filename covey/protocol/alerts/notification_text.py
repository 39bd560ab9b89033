"""A notification as it is sent: in the workspace's language, and with links. The committed one is plain English."""

from covey.protocol.alerts import notifications
from covey.protocol.alerts.notifications import Notification, Topic
from covey.protocol.alerts.stalls import Machine
from covey.protocol.formats.text import one_line
from covey.protocol.snapshot import Snapshot
from covey.translation import ENGLISH, language, pgettext, speaking


def topics(message: Notification) -> str:
    names = {
        Topic.FAILURE: pgettext("notification", "failure"),
        Topic.BUDGET: pgettext("notification", "budget"),
        Topic.AUTHOR: pgettext("notification", "needs you"),
        Topic.CHAIN: pgettext("notification", "chain ended"),
    }
    return ", ".join(names[topic] for topic in message.topics)


def body(snapshot: Snapshot, message: Notification, machine: Machine) -> str:
    """An occasion that has passed since the message was claimed keeps its committed line."""
    page = snapshot.team.config.page_url.rstrip("/")
    is_english = language.get() == ENGLISH
    if is_english and not page:
        return message.body
    with speaking(ENGLISH):  # some keys are made from the text
        english = notifications.occasions(snapshot, machine)
    spoken = english if is_english else notifications.occasions(snapshot, machine)
    if len(spoken) != len(english):  # this machine changed between the two
        spoken = english
    current = {original.key: occasion for original, occasion in zip(english, spoken, strict=True)}
    lines = []
    for key, committed in zip(message.about[: notifications.LINES], message.body.splitlines(), strict=False):
        occasion = current.get(key)
        lines.append(one_line(occasion.text, notifications.LINE_CHARS) if occasion else committed)
        if page:
            lines.append(page + (occasion.path if occasion else "/"))
    if len(message.about) > notifications.LINES:
        lines.append(notifications.more(len(message.about) - notifications.LINES))
    return "\n".join(lines)
