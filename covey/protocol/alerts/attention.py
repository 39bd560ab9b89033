"""What waits for the author."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from enum import StrEnum
from functools import partial
from itertools import islice

from msgspec import Struct

from covey.errors import BadFile
from covey.protocol.alerts import single_stalls, stalls
from covey.protocol.alerts.notice import Notice
from covey.protocol.alerts.stall import Stall, StallCause
from covey.protocol.alerts.stalls import Stalls
from covey.protocol.formats import local
from covey.protocol.formats.text import one_line
from covey.protocol.formats.times import stamp
from covey.protocol.inbox import inbox_file, intake, pastes
from covey.protocol.inbox.receipt import Receipt, ReceiptState, remark_of
from covey.protocol.layout import AUTHOR, INBOX, TAKEN
from covey.protocol.reviews.standing import missing_reviewers
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.chain_wording import chain_reason, how_to_resume
from covey.protocol.tasks.chains import Chain, ChainState, queued_behind
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import holds
from covey.protocol.tickets import outbox
from covey.protocol.turns import git_alone, keyboard
from covey.translation import _, ngettext, pgettext

RECENT = timedelta(days=3)
_MOST = 50
_MOST_CHANGES = 200


class NeedKind(StrEnum):
    """The most pressing first."""

    PULL_REQUEST = "pull_request"
    QUESTION = "question"
    APPROVAL = "approval"
    KEYBOARD = "keyboard"
    RELEASED = "released"
    BUDGET = "budget"
    HOLD = "hold"
    STALL = "stall"
    FAILED = "failed"
    CHAIN = "chain"
    MESSAGE = "message"
    FILE = "file"
    NOTICE = "notice"


class NeedCause(StrEnum):
    """Why a need that is no task's stall has come up, where a door can settle it."""

    CHAIN = "chain"
    QUEUE = "queue"
    ENTRY = "entry"
    MESSAGE = "message"
    NOTICE = "notice"
    FAILURES = "failures"
    REPLY_LATE = "reply_late"
    REPLY_FAILED = "reply_failed"
    CHANGE_READY = "change_ready"
    CHANGE_STUCK = "change_stuck"
    CHANGE_CONFLICTS = "change_conflicts"


class Need(Struct, frozen=True):
    kind: NeedKind
    text: str
    action: str = ""
    task: str = ""
    replies: tuple[tuple[str, str], ...] = ()
    """Entries that settle it, each with the label of its button."""
    cause: StallCause | NeedCause | None = None
    subject: str = ""
    """As a stall's, or the id of the chain, entry, notice, reply or change."""
    link: str = ""
    """As a stall's, or a pull request's address, a message's sender, or the first chain in a queue."""

    def __str__(self) -> str:
        stop = "." if self.action and self.text[-1:].isalnum() else ""
        return f"{self.text}{stop} {self.action}".strip()


_KINDS = {
    StallCause.QUESTION: NeedKind.QUESTION,
    StallCause.APPROVAL: NeedKind.APPROVAL,
    StallCause.AUTHOR_HAS_KEYBOARD: NeedKind.KEYBOARD,
    StallCause.RELEASED: NeedKind.RELEASED,
    StallCause.FAILED: NeedKind.FAILED,
    StallCause.CAP: NeedKind.BUDGET,
    StallCause.RUN_CAP: NeedKind.BUDGET,
    **dict.fromkeys((StallCause.PAUSED, StallCause.LIMITED, StallCause.REJECTED, StallCause.ABSENT), NeedKind.HOLD),
    **dict.fromkeys((StallCause.MACHINE, StallCause.RUNNER_DIED, StallCause.UNKNOWN_HOLDER), NeedKind.STALL),
    **dict.fromkeys((StallCause.NO_TURN, StallCause.NO_WAIT, StallCause.NO_ROLE), NeedKind.STALL),
    **dict.fromkeys((StallCause.CYCLE, StallCause.DEAD_DEPENDENCY, StallCause.PROJECT), NeedKind.STALL),
    StallCause.BROKEN_ROLE: NeedKind.FILE,
}
"""The causes that need the author. The others pass by themselves."""
_OF_ONE_TASK = (
    *(StallCause.QUESTION, StallCause.APPROVAL, StallCause.RELEASED, StallCause.FAILED, StallCause.RUNNER_DIED),
    *(StallCause.NO_TURN, StallCause.NO_WAIT, StallCause.NO_ROLE, StallCause.DEAD_DEPENDENCY, StallCause.PROJECT),
    StallCause.RUN_CAP,
)


def needs(snapshot: Snapshot, survey: Sequence[tuple[Task, Stall]] | None = None) -> list[Need]:
    """The most pressing first. Without a `survey` of this machine's, only the committed files count."""
    stalled = Stalls(snapshot).survey() if survey is None else survey
    found = [_need(stall, task.id) for task, stall in stalled if stall.cause in _KINDS]
    about_pastes = list(_pastes(snapshot))
    found = [*about_pastes, *(need for need in found if all(need.task != each.task for each in about_pastes))]
    chains = partial(_chains, told={need.task for need in found if need.cause is StallCause.FAILED})
    for source in (_changes, _keyboards, _holds, _more_failures, _unchecked, _replies, chains, _messages, _notices):
        try:
            found += source(snapshot)
        except BadFile as problem:
            found.append(Need(NeedKind.FILE, problem.message, problem.hint))
    found += [Need(NeedKind.FILE, problem.message, problem.hint) for problem in snapshot.team.broken]
    found += [Need(NeedKind.FILE, *missing) for missing in missing_reviewers(snapshot)]
    found += [Need(NeedKind.FILE, text) for text in snapshot.problems()[:_MOST]]
    order = list(NeedKind)
    return sorted(dict.fromkeys(found), key=lambda need: order.index(need.kind))


def foremost(found: Sequence[Need], most: int) -> list[Need]:
    """Those that a short list shows, in their order. The kinds take turns, so that many of one do not hide another."""
    before: Counter[NeedKind] = Counter()
    places = []
    for place, need in enumerate(found):
        places.append((before[need.kind], place))
        before[need.kind] += 1
    shown = sorted(place for _, place in sorted(places)[:most])
    return [found[place] for place in shown]


def _need(stall: Stall, task: str = "") -> Need:
    if stall.cause is StallCause.BROKEN_ROLE:  # the same need as that of the file itself
        return Need(NeedKind.FILE, stall.text, stall.remedy)
    task = task if stall.cause in _OF_ONE_TASK else ""
    return Need(_KINDS[stall.cause], stall.text, stall.remedy, task, (), stall.cause, stall.subject, stall.link)


def _changes(snapshot: Snapshot) -> Iterator[Need]:
    if not snapshot.team.config.projects:
        return
    from covey.protocol.projects.change import ChangeState, ProjectChange
    from covey.protocol.pulls import pull_request, standing

    for change in snapshot.find(ProjectChange, state=ChangeState.OPEN, limit=_MOST_CHANGES):
        found = standing.of_change(snapshot, change)
        if found is None:
            continue
        kind, cause = NeedKind.PULL_REQUEST, NeedCause.CHANGE_READY
        if found.is_stuck:
            kind, cause = NeedKind.STALL, NeedCause.CHANGE_CONFLICTS if change.conflicts else NeedCause.CHANGE_STUCK
        url = pull_request.of_change(snapshot, change).url
        yield Need(kind, found.text, found.action, cause=cause, subject=change.id, link=url)


def _keyboards(snapshot: Snapshot) -> Iterator[Need]:
    """A stopped lane is named even while no task waits for it, and so is a hold."""
    keyboards = keyboard.current(snapshot)
    held = (single_stalls.of_keyboard(snapshot, lane) for lane in (*keyboards.lines, *keyboards.faults))
    return (_need(stall) for stall in held if stall)


def _holds(snapshot: Snapshot) -> Iterator[Need]:
    return (_need(single_stalls.of_hold(snapshot, hold)) for hold in holds.active(snapshot))


def _more_failures(snapshot: Snapshot) -> Iterator[Need]:
    failed = snapshot.count(Task, state=State.FAILED)
    if failed > stalls.SURVEYED:
        text = ngettext("In all, {count} task has failed.", "In all, {count} tasks have failed.", failed)
        action = _("`covey task list --state failed` lists them.")
        yield Need(NeedKind.FAILED, text.format(count=local.number(failed)), action, cause=NeedCause.FAILURES)


def _unchecked(snapshot: Snapshot) -> Iterator[Need]:
    return (Need(NeedKind.STALL, found.text, found.action, found.task) for found in git_alone.on_branch(snapshot))


def _replies(snapshot: Snapshot) -> Iterator[Need]:
    for message in outbox.overdue(snapshot):
        action = _("A dispatcher that has the source's token sends it: `covey dispatch`.")
        text = _("The reply to {key} has not gone out yet.").format(key=message.key)
        yield Need(NeedKind.STALL, text, action, message.task, cause=NeedCause.REPLY_LATE, subject=message.id)


def _chains(snapshot: Snapshot, told: set[str]) -> Iterator[Need]:
    """`told` are the failed tasks that have a need already. It stands for the chain that they stopped, too."""
    for chain in snapshot.find(Chain, state=ChainState.STOPPED, newest=True, limit=10):
        if told.intersection((chain.task, *chain.failed)):
            continue
        if chain.ended and snapshot.now - chain.ended < RECENT and not chain.dismissed:
            step = snapshot.get(Task, chain.task)
            why = (
                _("Task {step} failed.").format(step=step.id)
                if step and step.state is State.FAILED
                else chain_reason(chain)
            )
            text = _("Chain {chain} stopped: {why}").format(chain=chain.id, why=why)
            yield Need(NeedKind.CHAIN, text, how_to_resume(chain), cause=NeedCause.CHAIN, subject=chain.id)
    for id, behind in queued_behind(snapshot).items():
        first = snapshot.get(Chain, id)
        if first and first.state is ChainState.STOPPED:
            text = ngettext(
                "{count} chain waits behind chain {id} ({mandate}).",
                "{count} chains wait behind chain {id} ({mandate}).",
                len(behind),
            ).format(count=len(behind), id=id, mandate=one_line(first.body, 60))
            action = _(
                "`covey chain --resume {id} --queue` goes on with all, "
                "and `covey chain --resume {behind} --queue` without that one."
            ).format(id=id, behind=behind[0].id)
            yield Need(NeedKind.CHAIN, text, action, cause=NeedCause.QUEUE, subject=id, link=behind[0].id)


def _pastes(snapshot: Snapshot) -> Iterator[Need]:
    for task in filter(None, (snapshot.get(Task, asked.task) for asked in pastes.waiting(snapshot))):
        action = _("Run `covey answer {task} one`, for example, or write `- {task}: one` in {inbox}.").format(
            task=task.id, inbox=INBOX
        )
        labels = {
            "all": _("A task for each"),
            "one": _("One task for {role}").format(role=task.role),
            "none": pgettext("no task", "None"),
        }
        replies = tuple((label, f"{task.id}: {word}") for word, label in labels.items())
        yield Need(NeedKind.QUESTION, task.reason, action, task.id, replies)


def _messages(snapshot: Snapshot) -> Iterator[Need]:
    for entry in snapshot.find(Receipt, state=ReceiptState.FLAGGED, limit=_MOST):
        words = one_line(entry.body, 60)
        question = snapshot.get(Task, entry.offered_to)
        if question:
            text = _("Is “{words}” your answer to {role}'s question “{reason}”?").format(
                words=words, role=question.role, reason=one_line(question.reason, 80)
            )
            replies = ((_("It is the answer"), f"@{entry.to} yes"), (_("It is an order"), f"@{entry.to} no"))
            action = _('If so, run `covey answer {question}`. `covey say "@{to} no"` sends it on as an order.').format(
                question=question.id, to=entry.to
            )
            yield Need(NeedKind.STALL, text, action, replies=replies)
        else:
            text = _("{inbox}: nobody takes “{words}”.").format(inbox=INBOX, words=words)
            yield Need(NeedKind.STALL, text, remark_of(entry), cause=NeedCause.ENTRY, subject=entry.id)
    for entry in snapshot.find(Receipt, state=ReceiptState.NOTED, role=AUTHOR, newest=True, limit=10):
        if entry.by != AUTHOR and snapshot.now - entry.created < RECENT and not entry.dismissed:
            text = _("{by} writes: {body}").format(by=entry.by, body=one_line(entry.body, 300))
            yield Need(NeedKind.MESSAGE, text, cause=NeedCause.MESSAGE, subject=entry.id, link=entry.by)
    if snapshot.read(INBOX) != snapshot.read(TAKEN):
        inbox_file.parse(intake.text_of(snapshot))  # raises if the file is broken, which `needs` reports


def _notices(snapshot: Snapshot) -> Iterator[Need]:
    recent = (f"at:{stamp(snapshot.now - RECENT)}", "at:~")
    unread = (notice for notice in snapshot.find(Notice, key=recent, newest=True) if not notice.dismissed)
    for notice in {notice.body: notice for notice in islice(unread, 10)}.values():
        cause = NeedCause.REPLY_FAILED if snapshot.get(outbox.Outgoing, notice.id) else NeedCause.NOTICE
        yield Need(NeedKind.NOTICE, notice.body, cause=cause, subject=notice.id)
