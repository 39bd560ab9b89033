import pytest

from tests.support.helpdesk import TOKEN
from tests.support.model_server import ModelServer, call, together
from tests.support.walkthrough import follow


@pytest.mark.heavy
def test_the_support_desk_page(tmp_path, zammad, each_covey):
    def customer(request):
        if request.method == "POST" and "Which model" in request.body["body"]:
            stored = zammad.answer(request)
            zammad.write(81, "<div>The <b>red</b> one</div>", content_type="text/html")
            return stored
        return None

    zammad.open("It does not print")
    zammad.meddle = customer
    steps = (
        together(call("reply", text="Which model is it?"), call("block", summary="Asked for the model", until="7d")),
        together(
            call("reply", text="Plug it in."),
            call("file_ticket", state="closed"),
            call("remember", text="A silent red printer is unplugged."),
            call("done", summary="It was unplugged"),
        ),
    )
    with ModelServer(*steps) as model:
        keys = {"ANTHROPIC_API_KEY": "invented-model-key", "ANTHROPIC_BASE_URL": model.url}
        output = follow("support-desk.md", tmp_path, keys | {"ZAMMAD_URL": zammad.url, "ZAMMAD_TOKEN": TOKEN})
    assert [each["body"].splitlines()[0] for each in zammad.from_team()] == [
        "Which model is it?",
        "Plug it in.",
        "Filed: state: closed",
    ]
    first, second = (request.text for request in model.requests)
    assert "It does not print" in first and "The **red** one" in second and TOKEN not in first + second
    assert "support: A silent red printer is unplugged." in output
