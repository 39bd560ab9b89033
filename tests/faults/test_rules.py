"""The rules against a model of them: any order of filing, claiming, finishing, taking back and revoking."""

from collections import Counter
from contextlib import ExitStack

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from covey.engine.turns import landing
from covey.protocol import automatic_rules
from covey.protocol.inbox import intake
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.snapshot import PLAIN, Edit, TreeEntry
from covey.protocol.tasks import backlog, event_waits
from covey.protocol.tasks.event import Effect, Event
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns import claiming, closing, keyboard
from covey.protocol.turns.closing import TakenBack, Unread
from covey.protocol.turns.outcome import MAX_LOSSES, TurnOutcome
from covey.protocol.turns.turn import Result, Turn

LANES = {"a": "", "b": "", "c": "en"}
roles, picks = st.sampled_from(list(LANES)), st.integers(0, 2)


class Rules(RuleBasedStateMachine):
    """Runs in one draft of a real store. `held` is the model: the turns whose results may still land."""

    def __init__(self, store):
        super().__init__()
        self._stack = ExitStack()
        self.draft = self._stack.enter_context(store.draft())
        self.work = TreeEntry(PLAIN, store.objects.write("blob", b"work\n"))
        self.claimed, self.held, self.landed, self.done = [], set(), set(), set()
        self.entries, self.events, self.losses = [], set(), Counter()

    def teardown(self):
        self._stack.close()

    def recent(self, pick):
        return self.claimed[-1 - pick % len(self.claimed)]

    def claim_all(self):
        automatic_rules.apply(self.draft)
        while pick := claiming.first(self.draft):
            self.claimed.append(turn := claiming.claim(self.draft, pick, "runner"))
            self.held.add(turn.id)

    @rule(role=roles)
    def file_and_claim(self, role):
        backlog.add(self.draft, Task(id=f"t{self.draft.count(Task)}", title="Work", role=role))
        self.claim_all()

    @rule()
    def claim(self):
        self.claim_all()

    @rule(role=roles)
    def say(self, role):
        self.entries.append(id := f"entry{len(self.entries)}")
        intake.say(self.draft, f"@{role} Read {id}", id=id)

    @rule(id=st.sampled_from("xyz"))
    def deliver_an_event(self, id):
        assert event_waits.receive(self.draft, Event(id=id, key="k", effect=Effect.WAKE)) == (id not in self.events)
        self.events.add(id)

    @precondition(lambda self: self.claimed)
    @rule(pick=picks, result=st.sampled_from([Result.DONE, Result.BLOCKED, Result.FAILED]), reads=st.booleans())
    def finish(self, pick, result, reads):
        """Also late, and also twice."""
        turn = self.recent(pick)
        waiting = {entry.id for entry in intake.waiting(self.draft, turn.role)} - set(turn.shown)
        seen = (*waiting, *self.events) if reads else tuple(self.events)
        ending = TurnOutcome(result=result, wait="k", seen=seen, work=(Edit(f"out/{turn.id}", None, self.work),))
        try:
            landing.land(self.draft, turn, ending, gated=True)
        except TakenBack:
            assert turn.id not in self.held
            landing.give_up(self.draft, turn, TurnOutcome(result=Result.STOPPED))
        except Unread:
            assert waiting and not reads
            return
        if turn.id in self.held:
            assert result is Result.FAILED or reads or not waiting
            self.landed |= {turn.id} if result is not Result.FAILED else set()
            self.done |= {turn.task} if result is Result.DONE else set()
            self.losses[turn.task] = 0
        self.held.discard(turn.id)

    @precondition(lambda self: self.claimed)
    @rule(pick=picks, times=st.sampled_from([1, 5]))
    def take_back(self, pick, times):
        task = self.recent(pick).task
        for _ in range(times):
            for turn in [turn for turn in self.claimed if turn.task == task and turn.id in self.held]:
                landing.give_up(self.draft, turn, TurnOutcome(result=Result.LOST))
                self.held.remove(turn.id)
                self.losses[task] += 1
                assert (self.draft.get(Task, task).state is State.FAILED) == (self.losses[task] == MAX_LOSSES)
                self.claim_all()

    @precondition(lambda self: self.held)
    @rule(pick=picks, cancel=st.booleans())
    def revoke(self, pick, cancel):
        if (turn := self.recent(pick)).id in self.held:
            if cancel:
                backlog.move(self.draft, self.draft.get(Task, turn.task), State.CANCELLED)
            else:
                keyboard.hand(self.draft, turn.lane, "dyspozytor")
            self.held.remove(turn.id)
            self.losses[turn.task] = 0

    @invariant()
    def a_lane_has_one_turn_and_only_a_holder_passes_the_fence(self):
        automatic_rules.apply(self.draft)
        lanes = [turn.lane for turn in self.draft.find(Turn, state=Result.OPEN)]
        assert len(lanes) == len(set(lanes))
        assert {turn.id for turn in self.claimed[-6:] if not closing.why_taken_back(self.draft, turn.id)} <= self.held
        assert not any(closing.why_taken_back(self.draft, id) for id in self.held)

    @invariant()
    def only_a_holders_work_lands_and_done_is_final(self):
        assert {turn.id for turn in self.claimed if self.draft.entry(f"out/{turn.id}")} == self.landed
        assert {row.id for row in self.draft.rows(Task, state=State.DONE)} == self.done

    @invariant()
    def no_entry_or_event_is_left_behind(self):
        automatic_rules.apply(self.draft)
        busy = {turn.role for turn in self.draft.find(Turn, state=Result.OPEN)}
        for entry in (self.draft.get(Receipt, id) for id in self.entries):
            task = self.draft.get(Task, entry.task)
            assert task and (entry.state != "waiting" or entry.to in busy or task.state is State.OPEN)
        assert not any(event_waits.unseen(self.draft, task) for task in self.draft.find(Task, state=State.BLOCKED))


@pytest.mark.parametrize("examples", [6, pytest.param(100, marks=[pytest.mark.heavy, pytest.mark.timeout(600)])])
def test_the_rules_hold_in_any_order(make_team, examples):
    team = make_team({name: {"command": "true"} | ({"lane": lane} if lane else {}) for name, lane in LANES.items()})
    run_state_machine_as_test(
        lambda: Rules(team.ws.store), settings=settings(max_examples=examples, stateful_step_count=30)
    )
