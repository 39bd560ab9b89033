import base64
import json

import pytest

from covey.operations import ja
from covey.runtimes import bridge
from covey.runtimes.contract import VerbReply
from tests.support.desk import DIRECT, act, deliver, desk_team, history
from tests.support.model_server import ModelServer, call
from tests.support.night import api_role
from tests.support.sources import docx, pdf

pytestmark = pytest.mark.heavy
PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


def test_a_model_sees_a_screenshot_and_a_scan(make_team, zammad):
    ticket = zammad.open("See the picture")
    image = zammad.attach(zammad.articles[0], "", PNG, inline=True)
    scan = zammad.attach(zammad.articles[0], "scan.pdf", pdf([]))
    with ModelServer(call("ticket", attachment=image), call("ticket", attachment=scan), call("done")) as model:
        team = desk_team(make_team, zammad, api_role(model))
        deliver(team, zammad.delivery(ticket))
        team.dispatch()
    first, second, third = (json.dumps(request.body) for request in model.requests)
    assert f"{image} an image in the text" in first and base64.b64encode(PNG).decode() in second
    assert "application/pdf" in third


def test_a_coding_program_gets_an_image_through_mcp():
    _, image = bridge._content(VerbReply("Attachment 7", file=base64.b64encode(PNG).decode()))
    assert (image.mime_type, base64.b64decode(image.data)) == ("image/png", PNG)


def test_attached_texts_are_in_the_brief_and_not_in_git(make_team, zammad, tmp_path):
    team = desk_team(make_team, zammad, DIRECT)
    ticket = zammad.open("See the files")
    files = {
        "screen.png": PNG,
        "invoice": pdf(["Invoice for Mr Quentin Blythe", "One toner"]),
        "invoice.PDF": pdf(["Invoice for Mr Quentin Blythe", "One toner"]),
        "letter.docx": docx("It jams on Mondays"),
        "log.txt": ("Zażółć\r\n" * 1000 + "THE END").encode("utf-16"),
        "broken.docx": b"PK nothing",
        "huge.log": b"x" * (9 << 20),
    }
    ids = {name: zammad.attach(zammad.articles[0], name, data) for name, data in files.items()}
    deliver(team, zammad.delivery(ticket))
    brief = ja.go(team.ws, "support").brief
    assert all(said in brief for said in ("One toner", "on Mondays", "> Zażółć\n", "no readable", "larger than 8 MiB"))
    assert "THE END" not in brief and "THE END" in act(team, "ticket", attachment=ids["log.txt"])
    assert "One toner" in act(team, "ticket", attachment=ids["invoice"])
    assert "no attachment 5" in act(team, "ticket", code=2, attachment=5)
    team.covey("ticket", "--as", "support", "--attachment", ids["screen.png"], "--output", tmp_path / "seen.png")
    assert (tmp_path / "seen.png").read_bytes() == PNG
    act(team, "done", summary="Blythe needs toner")
    assert "Blythe" not in history(team) and "Mondays" not in history(team)


def test_the_best_passages_and_memories_are_in_the_brief_with_their_source(make_team, zammad):
    team = desk_team(make_team, zammad, DIRECT)
    filler = ["Chapter on invoices and their payment.", "Nothing else is here."]
    team.write("knowledge/printer.pdf", pdf(filler, ["When the toner lamp blinks,", "shake the cartridge."]))
    team.write("knowledge/faq.docx", docx("A blinking lamp on the scanner is harmless."))
    team.write("knowledge/notes.md", "\ufeff# Prices\r\nTen.\r\n## Żarówka\r\nWymień żarówkę.\r\n")
    team.write("knowledge/scan.pdf", pdf([]))
    team.write("memory/support/toner.md", "Cheap toner clumps.\n")
    team.commit("Manuals")
    deliver(team, zammad.delivery(zammad.open("My toner lamp is blinking", title="Lamp")))
    brief = ja.go(team.ws, "support").brief
    manuals = brief.partition("## From the manuals\n\n")[2]
    assert manuals.startswith("knowledge/printer.pdf, page 2:\n> When the toner lamp blinks,")
    assert "knowledge/faq.docx:\n> A blinking" in manuals and "not searched: knowledge/scan.pdf" in manuals
    assert "invoices" not in brief and "Cheap toner clumps." in brief
    (team.ws.repo.state / "manuals-1.sqlite").write_text("damaged")
    assert "knowledge/notes.md, Żarówka:" in act(team, "manuals", query='zarowka" OR')
    (team.root / "knowledge/printer.pdf").unlink()
    team.commit("Outdated")
    assert "cartridge" not in act(team, "manuals", query="toner")
