"""Images and PDFs reach a model that takes them. One that does not gets text, and the task goes on."""

import base64

import pytest

from covey.runtimes.api.media import MAX_IMAGE_BYTES, MAX_PDF_PAGES
from covey.runtimes.contract import End
from tests.support.api_roles import APIS, api_run, tool_user
from tests.support.model_server import call, error, say, together

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(64))


def pdf(*pages):
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    for n, text in enumerate(pages):
        drawn = f"BT /F 9 Tf ({text}) Tj ET"
        objects.append(f"<< /Type /Page /Parent 2 0 R /Resources {font} /Contents {4 + 2 * n} 0 R >>")
        objects.append(f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream")
    body = "%PDF-1.4\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for n, text in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{n} 0 obj\n{text}\nendobj\n"
    return f"{body}{table}trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n".encode()


LETTER = pdf("The flood was in 1997")
IMAGE, DOCUMENT = (base64.b64encode(data).decode() for data in (PNG, LETTER))
READ_BOTH = together(call("read_file", path="photo.jpg"), call("read_file", path="letter.pdf"))


def lay_out(run):
    (run.tree / "photo.jpg").write_bytes(PNG)  # the bytes decide the type, not the name
    (run.tree / "letter.pdf").write_bytes(LETTER)


def sent(tmp_path, api):
    with api_run(tmp_path, api, READ_BOTH, say("Seen.")) as (run, server):
        lay_out(run)
        assert run.send().end is End.FINISHED
    return server.requests[1].body


def test_messages_carries_them_in_the_result(tmp_path):
    assert [result["content"][1] for result in sent(tmp_path, "messages")["messages"][-1]["content"]] == [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": IMAGE}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": DOCUMENT}},
    ]


def test_responses_carries_them_in_the_output(tmp_path):
    assert [item["output"][1] for item in sent(tmp_path, "responses")["input"][-2:]] == [
        {"type": "input_image", "image_url": f"data:image/png;base64,{IMAGE}"},
        {"type": "input_file", "filename": "letter.pdf", "file_data": f"data:application/pdf;base64,{DOCUMENT}"},
    ]


def test_chat_carries_them_after_the_results(tmp_path):
    messages = sent(tmp_path, "chat")["messages"]
    assert [message["role"] for message in messages[-3:]] == ["tool", "tool", "user"]
    assert messages[-1]["content"][1::2] == [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}},
        {"type": "file", "file": {"filename": "letter.pdf", "file_data": f"data:application/pdf;base64,{DOCUMENT}"}},
    ]


REFUSALS = [
    error(400, "Invalid content type.", type="invalid_request_error"),
    error(404, "No endpoints found that support image input"),
    error(500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
    error(413, "Too large."),
]


@pytest.mark.parametrize(("api", "refusal"), list(zip([*APIS, "chat"], REFUSALS, strict=True)))
def test_a_model_that_refuses_them_gets_text(tmp_path, api, refusal):
    def answer(request):
        return refusal if IMAGE in request.text or DOCUMENT in request.text else say("Read.")

    with api_run(tmp_path, api, READ_BOTH, answer) as (run, server):
        lay_out(run)
        assert run.send().end is End.FINISHED
    assert "The flood was in 1997" in server.requests[-1].text
    assert "cannot see" in server.requests[-1].text


def test_a_model_that_refuses_only_pdfs_keeps_the_image(tmp_path):
    def answer(request):
        return REFUSALS[0] if DOCUMENT in request.text else say("Read.")

    with api_run(tmp_path, "chat", READ_BOTH, answer) as (run, server):
        lay_out(run)
        run.send()
    assert IMAGE in server.requests[-1].text


def test_what_is_too_large_or_broken_is_said(tmp_path):
    with tool_user(tmp_path) as (run, use):
        (run.tree / "huge.png").write_bytes(PNG + bytes(MAX_IMAGE_BYTES))
        (run.tree / "long.pdf").write_bytes(pdf(*(f"Leaf {n}" for n in range(MAX_PDF_PAGES + 1))))
        (run.tree / "broken.pdf").write_bytes(LETTER[:60])
        huge, long, broken, found = use(
            *(call("read_file", path=path) for path in ("huge.png", "long.pdf", "broken.pdf")),
            call("search_files", text="leaf 17", path="long.pdf"),
        )
    assert "3.5 MiB" in huge
    assert f"Leaf {MAX_PDF_PAGES}" in long
    assert "cannot be read as a PDF" in broken
    assert found.endswith(": Leaf 17")
