from tests.support.helpdesk import TOKEN, Zammad
from tests.support.model_server import call, together


def desk_with_a_ticket(scene):
    """Its customer answers when the role asks for the model."""
    zammad = scene.enter(Zammad())
    scene.env |= {"ZAMMAD_URL": zammad.url, "ZAMMAD_TOKEN": TOKEN}

    def customer(request):
        if request.method == "POST" and "Which model" in request.body["body"]:
            stored = zammad.answer(request)
            zammad.write(81, "<div>The <b>red</b> one</div>", content_type="text/html")
            return stored
        return None

    zammad.open("It does not print")
    zammad.meddle = customer
    return zammad


def arrange(scene):
    zammad = desk_with_a_ticket(scene)
    scene.play(
        together(call("reply", text="Which model is it?"), call("block", summary="Asked for the model", until="7d")),
        together(
            call("reply", text="Plug it in."),
            call("file_ticket", state="closed"),
            call("remember", text="A silent red printer is unplugged."),
            call("done", summary="It was unplugged"),
        ),
    )
    yield
    assert [each["body"].splitlines()[0] for each in zammad.from_team()] == [
        "Which model is it?",
        "Plug it in.",
        "Filed: state: closed",
    ]
    first, second = (request.text for request in scene.model.requests)
    assert "It does not print" in first and "The **red** one" in second and TOKEN not in first + second
    assert "support: A silent red printer is unplugged." in scene.output
