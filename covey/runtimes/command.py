"""The `command` runtime: a shell line that reads its brief on standard input."""

import codecs
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from covey import process
from covey.errors import CoveyError
from covey.protocol.settings.role import Role
from covey.protocol.team.naming import Naming
from covey.runtimes.contract import End, Run, RunResult
from covey.runtimes.shell import confined
from covey.sandbox import confinement
from covey.translation import stored

_SUMMARY_CHARACTERS = 2000
_SEEN_AT_A_GLANCE = 50
_NOT_RUN = (126, 127)
"""The shell's exit codes for a program that cannot be executed or is not found. Its message names the program."""
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")


def _end_of(output: str) -> str:
    """The last lines that fit in a summary."""
    text = _COLOURS.sub("", output).strip()
    tail = text[-_SUMMARY_CHARACTERS:]
    # Drop a line or word that was cut in two: half of a secret would escape redaction.
    return tail if tail == text else re.sub(r"\A(?:.*\n|[\w+/=.-]*)", "", tail)


@dataclass(frozen=True)
class CommandSession:
    run: Run

    def send(self, prompt: str) -> RunResult:
        run = self.run
        argv = confined(run, ["/bin/sh", "-c", run.role.command])
        try:
            code, output, errors = process.run(
                argv,
                cwd=run.tree,
                env=run.shell_env,
                stop=run.halted,
                stdin=prompt.encode(errors="replace"),
                on_output=self._logger(),
                on_errors=self._logger(),
                merge=False,
            )
        except OSError as error:
            return RunResult(End.REJECTED, f"The command could not start: {error}")
        if code is None:
            return RunResult(End.HALTED)
        if code == 0:
            return RunResult(End.FINISHED, _end_of(output) or _end_of(errors))
        if code in _NOT_RUN and f": {run.role.command.strip().partition(' ')[0]}: " in errors:
            return RunResult(End.REJECTED, f"The command could not start: {_end_of(errors)}")
        how_it_ended = (
            stored("The command exited with code {figure}.", figure=code)
            if code > 0
            else stored("The command was ended by signal {figure}.", figure=-code)
        )
        printed = "\n".join(filter(None, [_end_of(output), _end_of(errors)]))
        if len(printed) > _SEEN_AT_A_GLANCE:  # a summary is cut at its end, where a command says what went wrong
            last_line = printed.rpartition("\n")[2]
            how_it_ended += f" {last_line}\n"
        return RunResult(End.FAILED, f"{how_it_ended}\n{printed}".strip())

    def _logger(self) -> Callable[[bytes], None]:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        return lambda chunk: self.run.log("output", decoder.decode(chunk))

    def close(self) -> None:
        """Nothing outlives `send`."""


def unready(role: Role, environ: Mapping[str, str], naming: Naming | None = None) -> CoveyError | None:
    return confinement.unready(role, naming)


def start(run: Run) -> CommandSession:
    return CommandSession(run)
