"""What a chain asks of the role that takes one of its steps."""

from covey.protocol.layout import AUTHOR
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.tasks.task import Task
from covey.protocol.turns.outcome import TurnOutcome

_ARGUMENTS = {
    "done": "`done`",
    "accept": "`accept: true`",
    "send_back": "`send_back: true`",
    "next": "`next`",
    "end_chain": "`end_chain: true`",
}
_FLAGS = {
    "done": "`covey done`",
    "accept": "`--accept`",
    "send_back": "`--send-back`",
    "next": "`--next ROLE`",
    "end_chain": "`--end-chain`",
}
_SEND_BACK = "{send_back} returns the work to {writer}, or to the earlier role in {next}; say what to change."


def chain_at(snapshot: Snapshot, task: Task) -> Chain | None:
    """The running chain whose current step is this task."""
    chain = snapshot.get(Chain, task.chain) if task.chain else None
    return chain if chain and chain.state is ChainState.RUNNING and chain.task == task.id else None


def instructions(snapshot: Snapshot, role: Role, task: Task) -> str:
    """How to end the step, in the terms of the role's own tools. Nothing for a task that is no step."""
    chain = chain_at(snapshot, task)
    if chain is None:
        return ""
    return f"The chain goes on once you and the tasks that you delegate are done. {choices(chain, role)}".strip()


def choices(chain: Chain, role: Role) -> str:
    sentences = []
    if chain.is_review:
        sentences += ["Give your verdict with {done}: {accept} if the work is ready.", _SEND_BACK]
    elif chain.step > 0:
        sentences.append(f"With {{done}}, {_SEND_BACK}")
    if chain.is_last_step:  # only the last step is told how, so that no writer skips its reviewer
        sentences.append("If the whole mandate is fulfilled, {end_chain} ends the chain.")
    return " ".join(sentences).format(writer=chain.steps[chain.writing_step].role, **terms_of(role))


def terms_of(role: Role) -> dict[str, str]:
    """How the role spells `done` and its arguments."""
    return _ARGUMENTS if role.runtime.is_model else _FLAGS


def sends_back(chain: Chain, verdict: TurnOutcome) -> bool:
    return verdict.sends_back or chain.earlier_step(verdict.next) is not None


def lacks_review(chain: Chain, verdict: TurnOutcome) -> bool:
    """Whether a reviewing step ends without saying what becomes of the work, where that matters."""
    if verdict.accepts or verdict.end_chain or verdict.next == AUTHOR or sends_back(chain, verdict):
        return False
    return chain.step in chain.reviews or (chain.is_review and chain.round < chain.rounds)
