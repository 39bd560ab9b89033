"""Following a page as its reader would, among the things that the page takes for granted.

A page that needs more than a model which finishes at once has a module in scenes/: limit_spending.py for
docs/how-to/limit-spending.md. Its `arrange(scene)` runs before the page. If it yields, the rest runs after the page:

    def arrange(scene):
        scene.write("marta.vtt", "WEBVTT …")
        desk = scene.enter(Zammad())
        scene.env["ZAMMAD_TOKEN"] = TOKEN
        scene.replace["https://help.example.com"] = desk.url
        scene.play(call("reply", text="Hello"), call("done", summary="Answered"))
        scene.before("covey outbox", lambda: desk.write(81, "Thanks"))
        yield
        assert desk.from_team()
"""

import importlib
import os
import re
import shlex
import socket
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

from tests.manual import files, pages
from tests.manual.shell import Shell
from tests.support.model_server import ModelServer, call, together

_SHOP = """
mkdir -p ~/src/shop/tests && cd ~/src/shop && git init -q -b main
printf 'def total(prices):\\n    return sum(prices)\\n' > shop.py
printf 'import unittest\\nfrom shop import total\\n\\n\\nclass Total(unittest.TestCase):\\n' > tests/test_shop.py
printf '    def test_adds(self):\\n        self.assertEqual(total([1, 2]), 3)\\n' >> tests/test_shop.py
echo __pycache__ > .gitignore && git add . && git commit -qm Start
"""
STARTS = {team: f"covey init {team} --team {team}; cd {team}" for team in ("blank", "book", "software", "support")}
STARTS["project"] = _SHOP + "covey init ~/teams/shop --team software --project ~/src/shop; cd ~/teams/shop"

_COMMIT = """
if top=$(git -C {folder} rev-parse --show-toplevel 2>/dev/null) && [ "$(git -C {folder} status -s {path})" ]; then
    if [ -e "$top/covey.yaml" ]; then (cd "$top" && covey save {path})
    else git -C "$top" add {path} && git -C "$top" commit -qm 'Add a file' {path}; fi
fi
"""


def finish(request):
    """The step of a model that has nothing to add. As a reviewer it accepts."""
    verdict = {"accept": True} if '"accept"' in request.text else {}
    return call("done", summary="Finished", **verdict)


def hand_in(path, content, summary="Done", **verdict):
    return together(call("write_file", path=path, content=content), call("done", summary=summary, **verdict))


class Scene:
    def __init__(self, opened, tools):
        self.enter = opened.enter_context
        """Opens a server, or any context manager, until the page ends."""
        self.tools = tools
        self.home = Path.home()
        self.folder = self.home / "work"
        """Where the shell starts. A `start:` workspace is made in it, and named after its team."""
        self.model = self.enter(ModelServer(finish))
        self.env = os.environ
        self.port = _free_port()
        """Where `covey serve` listens."""
        self.replace = {"8765": str(self.port)}
        """Texts of the page, such as a vendor's address, and what stands in for them here."""
        self.shell = None
        self._steps, self._before, self._until = None, [], {}
        self._elsewhere = self.enter(ModelServer())
        self.folder.mkdir()
        (self.home / ".gitconfig").write_text("[user]\nname = Author\nemail = author@example.org\n")
        for vendor in ("ANTHROPIC", "OPENAI"):
            self.env |= {f"{vendor}_API_KEY": f"invented-{vendor.lower()}-key", f"{vendor}_BASE_URL": self.model.url}
        # Whatever is addressed to another host ends at a server of ours, and fails the test.
        self.env |= {"http_proxy": self._elsewhere.url, "https_proxy": self._elsewhere.url, "no_proxy": "127.0.0.1"}
        self.env |= {"GIT_ALLOW_PROTOCOL": "file:http:https", "EDITOR": "true", "BROWSER": "true"}

    def write(self, path, content):
        """A sample file. `path` starts from `folder`, or with `~`."""
        path = self.folder / Path(path).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def play(self, *steps):
        """The model's replies, which the page must use up exactly. `model.play` does not count them."""
        self._steps = len(self.model.requests) + len(steps)
        self.model.play(*steps)

    def before(self, text, action):
        """Call `action`, or run it if it is shell text, before the next block that holds `text`."""
        self._before.append((text, action))

    def until(self, text, condition):
        """In blocks that hold `text`, a dispatcher or server is not at rest before `condition()` is true."""
        self._until[text] = condition

    @property
    def output(self):
        return self.shell.output

    def follow(self, page):
        self.shell = Shell(self.folder, Path(mkdtemp(dir=self.home.parent)), self.port)
        place, printed_from, ran_from, was_output = pages.name(page), 0, 0, False
        try:
            if pages.start(page):
                self.shell.run(STARTS[pages.start(page)])
            for block in pages.blocks(page):
                place = block.place
                if block.action == "output":
                    _expect(self._replaced(block.text), self.output[printed_from:])
                    was_output = True
                elif block.action in ("run", "file", "append"):
                    ran_from = len(self.output)
                    if was_output:
                        printed_from, was_output = ran_from, False
                    self._take(block)
                assert not self._elsewhere.strays, f"It tried to reach {self._elsewhere.strays}."
            self.shell.interrupt_what_runs_on()
            assert not self._before, f"No block holds `{self._before[0][0]}`."
            assert self._steps in (None, len(self.model.requests)), (
                f"The model got {len(self.model.requests)} requests."
            )
        except Exception as error:
            raise AssertionError(f"{place}: {error}\n\nThe output:\n{self.output[printed_from:]}") from error
        finally:
            self.shell.close()

    def _replaced(self, text):
        for shown, real in self.replace.items():
            text = text.replace(shown, real)
        return text

    def _take(self, block):
        while self._before and self._before[0][0] in block.text:
            action = self._before.pop(0)[1]
            if isinstance(action, str):
                self.shell.run(action)
            else:
                action()
        for address in re.findall(r"127\.0\.0\.1:\d+", block.text):
            is_ours = any(address in shown or shown in address for shown in self.replace)
            assert is_ours, f"Give {address} a stand-in with `scene.replace`."
        text = self._replaced(block.text)
        if block.action != "run":
            return self._write_file(block, text)
        shown = ""
        if block.language == "console":
            lines = text.splitlines(keepends=True)
            text = "".join(line[2:] for line in lines if line.startswith("$ "))
            shown = "".join(line for line in lines if not line.startswith("$ "))
        until = next((condition for held, condition in self._until.items() if held in block.text), None)
        before = len(self.output)
        self.shell.run(text, fails="fails" in block.notes, keep_running="keep running" in block.notes, until=until)
        return _expect(shown, self.output[before:])

    def _write_file(self, block, text):
        path = self.shell.cwd / Path(block.notes[block.action]).expanduser()
        if block.action == "append" and path.exists():
            text = files.appended(path, path.read_text("utf-8"), block.language, text)
        files.validate(path, text)
        self.write(path, text)
        if text.startswith("#!"):
            path.chmod(0o755)
        self.shell.run(_COMMIT.format(path=shlex.quote(str(path)), folder=shlex.quote(str(path.parent))))


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _expect(shown, printed):
    for line in shown.splitlines():
        pattern = ".*".join(r"\s+".join(map(re.escape, part.split())) for part in line.split("…"))
        assert re.search(pattern, printed), f"`{line}` was not printed."


def _arrangement(page):
    name = pages.scene_name(page)
    if Path(__file__).with_name("scenes").joinpath(f"{name}.py").exists():
        return importlib.import_module(f"tests.manual.scenes.{name}").arrange
    return lambda scene: None


def follow(page, tools, arrange=None):
    """Run the page with the `covey` that is on PATH. `arrange` takes the place of the page's module in scenes/."""
    with ExitStack() as opened:
        scene = Scene(opened, tools)
        rest = (arrange or _arrangement(page))(scene)
        if rest:
            next(rest)
        scene.follow(page)
        if rest:
            next(rest, None)
