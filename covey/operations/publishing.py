"""Publishing a change on the author's word, and taking a project's issues as tasks."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from covey.engine.dispatch.services import send_replies
from covey.engine.pulls import upstream
from covey.engine.pulls.issues import IssueIntake
from covey.engine.pulls.rounds import ProjectRounds
from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError
from covey.outside.contract import Gone
from covey.outside.forge_types import Issue
from covey.outside.pulls.choosing import pull_host
from covey.outside.pulls.host import PullHost
from covey.protocol.formats.text import listed, new_id
from covey.protocol.layout import AUTHOR, CONFIG
from covey.protocol.projects import changes, membership
from covey.protocol.projects.change import ChangeState, ProjectChange
from covey.protocol.pulls import pull_request, standing
from covey.protocol.pulls.pull_request import PullRequest
from covey.protocol.settings.config import Config
from covey.protocol.snapshot import Draft
from covey.protocol.tickets.outbox import Outgoing, Stage


class Publication(Struct, frozen=True, kw_only=True):
    change: str
    project: str
    branch: str
    pushed: bool
    """Whether the branch has the change's latest commit."""
    url: str
    draft: bool
    waits: str
    """What is left to a dispatcher, if anything."""


class TakenIssue(Struct, frozen=True):
    number: int
    title: str
    task: str = ""
    passed_over: str = ""
    """Why it got no task."""


def publish(workspace: Workspace, prefix: str) -> Publication:
    """The request is committed first, so a dispatcher completes what fails here."""
    workspace.actor.must_be_author("change publish")
    change = workspace.write(lambda draft: _request(draft, prefix))
    with workspace.read() as snapshot:
        config = snapshot.team.config
    rounds = ProjectRounds(workspace, config, change.project)
    if rounds.forge and not rounds.forge.token:
        variable = rounds.forge.source.token_env
        return _publication(workspace, change, f"{variable} is not set here. A dispatcher that has it publishes it.")
    try:
        rounds.run({change.id}, everything=False)
    except CoveyError as error:
        error.hint = f"{error.hint} The request stands, and a dispatcher goes on with it.".strip()
        raise
    send_replies(workspace, workspace.warn)
    return _publication(workspace, change, "")


def _request(draft: Draft, prefix: str) -> ProjectChange:
    change = changes.lookup(draft, prefix)
    membership.settings_of(draft.team.config, change.project)
    if change.state is ChangeState.MERGED:
        raise BadInput(f"Change {change.id} is merged.", "Add a task for further work.")
    if not change.head:
        raise BadInput(f"Change {change.id} has no commit yet.")
    pull = pull_request.of_change(draft, change)
    if change.state is ChangeState.CANCELLED:
        change = draft.put(replace(change, state=ChangeState.OPEN, reason=""))
        earlier = pull.number or pull.earlier
        pull = PullRequest(id=pull.id, seq=pull.seq, created=pull.created, path=pull.path, earlier=earlier)
    draft.put(replace(pull, requested=True))
    draft.describe(AUTHOR, f"publish change {change.id}")
    return change


def _publication(workspace: Workspace, change: ProjectChange, waits: str) -> Publication:
    """Raises `CoveyError` if something other than time is in the way."""
    with workspace.read() as snapshot:
        change = changes.lookup(snapshot, change.id)
        pull = pull_request.of_change(snapshot, change)
        opening = snapshot.get(Outgoing, pull.opening)
        has_forge = bool(snapshot.team.config.projects[change.project].source)
    if change.has_ended:
        raise CoveyError(f"Change {change.id} is {change.state}: {change.reason}.")
    if pull.trouble and not waits:
        raise CoveyError(f"Change {change.id}: {pull.reason}", standing.remedy(change, pull))
    if opening and opening.state is Stage.FAILED and not pull.number:
        raise CoveyError(f"{change.branch} is pushed, and its pull request could not be opened. {opening.reason}")
    is_pushed = change.pushed == change.head
    if not waits and change.conflicts:
        waits = f"It goes out once a turn has resolved the conflicts in {listed(change.conflicts)}."
    elif not waits and (not is_pushed or (has_forge and not pull.number)):
        waits = "A turn or another dispatcher is at work on it. A dispatcher publishes it afterwards."
    return Publication(
        change=change.id,
        project=change.project,
        branch=change.branch,
        pushed=is_pushed,
        url=pull.url,
        draft=pull.draft,
        waits=waits,
    )


def take(workspace: Workspace, project: str, numbers: Sequence[int], label: str = "") -> list[TakenIssue]:
    """The named issues, whoever wrote them; or else the open ones that someone with write access opened or labelled."""
    workspace.actor.must_be_author("change take")
    workspace.catch_up(patient=True)
    workspace.require_name_list()
    with workspace.look(patient=True) as snapshot:
        config = snapshot.team.config
    name = _project_with_issues(config, project)
    forge = upstream.forge_of(workspace, config, name)
    assert forge
    host = pull_host(forge.source, forge.name, workspace.now)
    intake = IssueIntake(workspace, host, name, config.projects[name])
    issues = [_named_issue(host, number) for number in dict.fromkeys(numbers)] if numbers else host.open_issues(label)
    taken = []
    for issue in issues:
        approved, why = (issue, "") if numbers else _to_take(intake, issue, label)
        task = intake.take(approved, f"taken {new_id()}") if approved else None
        why = why or ("" if task else "the team is working on it")
        taken.append(TakenIssue(issue.number, task.title if task else issue.title, task.id if task else "", why))
    return taken


def _project_with_issues(config: Config, typed: str) -> str:
    able = [name for name, project in config.projects.items() if project.source]
    name = membership.spelled_out(config, typed) if typed else ""
    if not able or (name and name not in able):
        raise BadInput(
            f"{f'The project {name} has no' if name else 'No project has a'} `source:` to take issues from.",
            f"Name a GitHub or Gitea source for it in {CONFIG}.",
        )
    if not name and len(able) > 1:
        raise BadInput(f"The projects {listed(able)} have issues.", "Name one with `--project`.")
    return name or able[0]


def _named_issue(host: PullHost, number: int) -> Issue:
    try:
        issue = host.issue(number)
    except Gone:
        raise BadInput(f"{host.repository} has no issue #{number}.", "No issue was taken.") from None
    if issue.pull_request or issue.state != "open":
        what = "a pull request" if issue.pull_request else "closed"
        raise BadInput(f"#{number} of {host.repository} is {what}.", "No issue was taken.")
    return issue


def _to_take(intake: IssueIntake, issue: Issue, label: str) -> tuple[Issue | None, str]:
    """The issue with its approved text, or else why it is left."""
    if intake.was_taken(issue):
        return None, "it was taken before"
    if label:
        labelling = intake.labelling(issue, label)
        if labelling is None:
            return None, "it was labelled by someone without write access"
        approved = intake.approved(issue, labelling)
        return approved, "" if approved else "it has changed since it was labelled"
    if intake.is_assigned(issue):
        return None, "it is assigned to a person"
    return (issue, "") if intake.is_by_a_writer(issue) else (None, "it was opened by someone without write access")
