"""`review:` sends every change and every fix to the reviewer, in the workspace and on a project alike."""

import pytest

from covey.operations import author, chains, tasks
from covey.protocol.alerts import attention
from covey.protocol.projects import changes
from covey.protocol.projects.change import ChangeState, ProjectChange
from covey.protocol.pulls import description, waking
from covey.protocol.reviews.review import Review, ReviewState
from covey.protocol.tasks import backlog
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import State, Task
from tests.support.projects import Repository, coder, projects
from tests.support.team import role_file, settle, until

heavy = pytest.mark.heavy
ACCEPT = "covey done 'It is right' --accept"
BACK = "covey done 'Line 1 is wrong' --send-back"
DELEGATE = "covey task add 'Mend line 1' --role {}; echo Changes needed"


class Office:
    """`dev` adds a line in each turn. `critic` runs the next of its commands, and then the last again."""

    def __init__(self, make_team, folder, on_project, *verdicts, config="", others=None, **dev):
        self.folder = folder
        self.shop = Repository(folder) if on_project else None
        cases = "".join(f"{number}) {verdict};; " for number, verdict in enumerate(verdicts[:-1], 1))
        critic = f"cat > {folder}/critic; echo >> {folder}/looks; case $(($(wc -l < {folder}/looks))) in {cases}"
        self.roles = {
            "dev": coder(f"cat > {folder}/dev; echo more >> app.py; echo Add more", **{"review": "critic"} | dev),
            "critic": coder(f"{critic}*) {verdicts[-1]};; esac", writes=[]),
        }
        self.team = make_team(self.roles | (others or {}), config + (projects(shop=self.shop) if self.shop else ""))

    def run(self):
        """The roles of all turns so far."""
        self.team.dispatch()
        return " ".join(turn.role for turn in self.team.turns())

    def brief(self, role):
        return (self.folder / role).read_text()

    def needs(self):
        with self.team.ws.look() as snapshot:
            return "\n".join(map(str, attention.needs(snapshot)))

    def question(self):
        (task,) = self.team.records(Task, state=State.BLOCKED)
        return task

    def has_passed(self):
        """On a project, the branch is there only then."""
        (review,) = self.team.records(Review)
        passed = review.state in (ReviewState.ACCEPTED, ReviewState.OVERRULED)
        assert not self.shop or bool(self.shop.git("branch", "--list", "covey/*")) == passed
        return passed

    def pull_text(self):
        with self.team.ws.look() as snapshot:
            return description.describe(snapshot, next(snapshot.find(ProjectChange)), "", None)


@pytest.fixture(params=["workspace", "project"])
def office(request, make_team, tmp_path):
    return lambda *verdicts, **how: Office(make_team, tmp_path, request.param == "project", *verdicts, **how)


@pytest.fixture
def in_workspace(make_team, tmp_path):
    return lambda *verdicts, **how: Office(make_team, tmp_path, False, *verdicts, **how)


@pytest.fixture
def on_project(make_team, tmp_path):
    return lambda *verdicts, **how: Office(make_team, tmp_path, True, *verdicts, **how)


@heavy
def test_a_change_and_its_fix_are_reviewed(office):
    at = office(BACK, ACCEPT)
    at.team.add("Count further", body="Up to ten.")
    assert at.run() == "dev critic dev critic" and at.has_passed()
    assert "Line 1 is wrong" in at.brief("dev") and "Up to ten." in at.brief("dev")
    assert "Up to ten." in at.brief("critic") and "+more" in at.brief("critic").partition("since your last turn")[2]
    if at.shop:
        assert "sent it back:\n> Line 1 is wrong" in at.pull_text() and "accepted it:\n> It is right" in at.pull_text()


@heavy
@pytest.mark.parametrize("fixer", ["dev", "helper"])
def test_a_fix_that_the_reviewer_delegates_goes_back_to_it(office, fixer):
    at = office(DELEGATE.format(fixer), ACCEPT, others={"helper": coder("echo mended >> app.py")})
    at.team.add()
    assert at.run() == f"dev critic {fixer} critic" and at.has_passed()


@heavy
def test_a_fix_from_a_review_that_the_author_ordered_is_reviewed(in_workspace):
    at = in_workspace(DELEGATE.format("dev"), ACCEPT)
    at.team.add("Look at app.py", role="critic")
    assert at.run() == "critic dev critic" and at.has_passed()


@heavy
@pytest.mark.parametrize("answer", ["accept", "drop", "Leave line 1 as it is"])
def test_after_three_rounds_the_author_decides(office, answer):
    at = office(BACK, BACK, BACK, ACCEPT)
    at.team.add()
    three = "dev critic dev critic dev critic"
    assert at.run() == three and not at.has_passed()
    assert "critic still sends the work back after 3 rounds: “Line 1 is wrong”" in at.needs()

    author.answer(at.team.ws, at.question().id, answer)

    if answer.startswith("Leave"):
        assert at.run() == f"{three} dev critic" and answer in at.brief("dev") and answer in at.brief("critic")
    else:
        assert at.run() == three
    assert at.has_passed() == (answer != "drop") and "sends the work back" not in at.needs()
    if at.shop:
        assert (at.team.records(ProjectChange)[0].state is ChangeState.CANCELLED) == (answer == "drop")
        assert ("The author let it pass" in at.pull_text()) == (answer == "accept")


@heavy
def test_a_reviewer_that_accepts_and_always_wants_more_is_stopped_too(in_workspace):
    at = in_workspace(f"covey task add 'One more thing' --role dev; {ACCEPT}")
    at.team.add()
    assert at.run() == "dev critic dev critic dev critic dev" and "a fix that critic has not seen" in at.needs()
    author.say(at.team.ws, f"{at.question().id}: accept")
    assert at.has_passed()


@heavy
@pytest.mark.parametrize("steps", ["dev,critic", "dev"])
def test_a_chain_is_reviewed_once_a_round_with_or_without_the_step(office, steps):
    at = office(BACK, ACCEPT)
    chains.start(at.team.ws, steps, "Count further\nUp to ten.")
    assert at.run() == "dev critic dev critic" and at.has_passed()
    assert "Up to ten." in at.brief("critic") and "+more" in at.brief("critic").partition("since your last turn")[2]


@heavy
@pytest.mark.parametrize("way", ["accept", "words", "resume"])
def test_a_chain_that_is_out_of_rounds_asks_and_goes_on(on_project, way):
    at = on_project(BACK, ACCEPT, others={"packer": coder("true")})
    chains.start(at.team.ws, "dev,critic,packer", "Count further", rounds=1)
    assert at.run() == "dev critic" and not at.has_passed()

    if way == "resume":
        chains.resume(at.team.ws, at.question().chain)
    else:
        author.answer(at.team.ws, at.question().id, "accept" if way == "accept" else "Try tabs")

    assert at.run() == ("dev critic packer" if way == "accept" else "dev critic dev critic packer")
    assert at.has_passed() and at.team.records(Chain)[0].state is ChainState.FINISHED


@heavy
@pytest.mark.parametrize("steps", ["dev,critic", "dev"])
def test_a_chain_that_stops_changing_the_work_can_still_be_published(on_project, steps):
    at = on_project(*([BACK] if "critic" in steps else [ACCEPT]))
    at.team.write("roles/dev.md", role_file(at.roles["dev"] | {"command": "echo two > app.py"}))
    at.team.commit("Let dev repeat itself")
    chains.start(at.team.ws, steps, "Count further", rounds=3)
    if "critic" in steps:
        assert at.run() == "dev critic dev critic" and not at.has_passed()
        author.answer(at.team.ws, at.question().id, "accept")
    at.run()
    assert at.has_passed()


@heavy
def test_one_reviewers_yes_does_not_overrule_anothers_no(on_project):
    at = on_project(ACCEPT, config="reviewers: [auditor]\n", others={"auditor": coder(BACK, writes=[])})
    chains.start(at.team.ws, "dev,auditor", "Count further")
    assert at.run() == "dev auditor" and not at.has_passed() and "auditor sent the work back" in at.needs()


def test_prose_is_no_verdict(in_workspace):
    at = in_workspace("echo Accepted")
    at.team.add()
    assert at.run() == "dev critic" and not at.has_passed()
    assert "critic neither accepted the work nor sent it back" in at.needs()
    assert at.team.read("covey.yaml").startswith("format: 2")


@heavy
def test_a_paused_failed_or_cancelled_review_holds_the_change_back_by_name(on_project):
    at = on_project("exit 1", ACCEPT)
    author.pause(at.team.ws, "critic")
    at.team.add()
    assert at.run() == "dev" and not at.has_passed() and "critic is paused" in at.needs()

    author.resume(at.team.ws, "critic")
    assert at.run() == "dev critic" and not at.has_passed() and "of critic failed" in at.needs()

    look = at.team.records(Review)[0].task
    tasks.cancel(at.team.ws, look)
    assert at.run() == "dev critic" and not at.has_passed()
    assert f"is not published: its review was cancelled (`covey task retry {look}`" in at.needs()

    tasks.retry(at.team.ws, look)
    assert at.run() == "dev critic critic" and at.has_passed()


@heavy
@pytest.mark.parametrize("corrected", ["critic", ""])
def test_a_missing_reviewer_is_named_until_the_file_is_corrected(on_project, corrected):
    at = on_project(ACCEPT, review="critik")
    assert "There is no role `critik`" in at.needs()
    at.team.add()
    assert at.run() == "dev" and not at.has_passed() and "Correct `review:` in roles/dev.md" in at.needs()

    at.team.write("roles/dev.md", role_file(at.roles["dev"] | {"review": corrected}))
    at.team.commit("Correct the role")

    assert at.run() == f"dev {corrected}".strip() and at.shop.git("branch", "--list", "covey/*")
    assert "critik" not in at.needs()


@heavy
def test_work_on_a_published_change_is_reviewed_before_it_is_pushed(on_project):
    at = on_project(ACCEPT, "exit 1", ACCEPT)
    at.team.add()
    at.run()
    (first,) = at.team.records(ProjectChange)
    comment = Event(id="c1", key="github:acme/shop:pull:1", source="github", body="app.py:2: use a constant")
    at.team.ws.transact(lambda draft: waking.for_comments(draft, first, [comment]))

    assert at.run() == "dev critic dev critic" and "use a constant" in at.brief("critic")
    assert at.shop.git("rev-parse", first.branch) == first.head
    tasks.retry(at.team.ws, at.team.records(Review)[0].task)
    at.run()
    (second,) = at.team.records(ProjectChange)
    assert at.shop.git("rev-parse", first.branch) == second.head != first.head


@heavy
def test_approved_work_is_reviewed_and_its_fix_needs_approval_too(office):
    at = office(BACK, ACCEPT)
    id = at.team.add(approval=True)
    assert at.run() == "dev"
    author.approve(at.team.ws, id)
    assert at.run() == "dev critic dev"
    author.approve(at.team.ws, at.question().id)
    assert at.run() == "dev critic dev critic" and at.has_passed()


@heavy
def test_the_steps_of_a_plan_get_one_review_which_has_the_plan_and_the_lost_tests(make_team, tmp_path):
    tests = "def test_sum():\n    pass\n\n\ndef test_tax():\n    pass\n"
    shop = Repository(tmp_path, {"app.py": "one\n", "tests/test_app.py": tests})
    skipping = r"printf '@pytest.mark.skip\ndef test_sum():\n    pass\n' > tests/test_app.py"
    roles = {
        "planner": coder("covey task add One --role dev; covey task add Two --role dev; echo Use a loop", writes=[]),
        "dev": coder(f"echo more >> app.py; {skipping}; covey done Done", review="critic"),
        "critic": coder(f"cat > {tmp_path}/brief; {ACCEPT}", writes=[]),
    }
    team = make_team(roles, projects(shop=shop) + "    test: grep -q more app.py\n")
    id = team.add("Count further", body="Up to ten.")
    team.dispatch()

    assert [turn.role for turn in team.turns()] == ["planner", "dev", "dev", "critic"]
    brief = (tmp_path / "brief").read_text()
    for told in ("Up to ten.", "Use a loop", "`grep -q more app.py`", "tests/test_app.py: test_tax", "`--send-back`"):
        assert told in brief
    assert "tests/test_app.py:1: @pytest.mark.skip" in brief
    with team.ws.look() as snapshot:
        assert not changes.why_not_ready(snapshot, snapshot.get(ProjectChange, id))


@heavy
def test_a_verdict_does_not_cover_work_that_landed_while_the_reviewer_read(make_team, tmp_path):
    waits = f"touch {tmp_path}/reading; while [ ! -e {tmp_path}/go ]; do sleep 0.05; done; {ACCEPT}"
    roles = {
        "dev": coder("echo more >> app.py; covey done Done", review="critic"),
        "critic": coder(waits, writes=[], lane="aside"),
    }
    team = make_team(roles)
    team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until((tmp_path / "reading").exists)
        look = team.records(Review)[0].task
        team.ws.transact(lambda draft: backlog.add(draft, Task(id="late", title="More", role="dev", parent=look)))
        dispatcher.tick()
        until(lambda: team.task("late").state is State.DONE)
        (tmp_path / "go").touch()
        settle(dispatcher)
    assert [turn.role for turn in team.turns()] == ["dev", "critic", "dev", "critic"]


def test_a_turn_that_changes_nothing_needs_no_review(make_team):
    team = make_team({"dev": coder("true", review="critic"), "critic": "true"})
    team.add()
    team.dispatch()
    assert [turn.role for turn in team.turns()] == ["dev"] and team.read("covey.yaml").startswith("format: 2")
