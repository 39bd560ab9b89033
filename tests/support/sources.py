"""Small documents and chat exports, laid out as the real programs write them."""

import io
import zipfile
from datetime import datetime

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
ODF = "urn:oasis:names:tc:opendocument:xmlns"


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def run(text):
    return "<w:r>" + "<w:br/>".join(f'<w:t xml:space="preserve">{line}</w:t>' for line in text.split("\n")) + "</w:r>"


def docx(*paragraphs, footnote=""):
    """A paragraph is its text, or its XML."""
    body = "".join(text if text.startswith("<") else f"<w:p>{run(text)}</w:p>" for text in paragraphs)
    note = f'<w:footnote w:id="1"><w:p>{run(footnote)}</w:p></w:footnote>'
    return zipped(
        {
            "word/document.xml": f'<w:document xmlns:w="{WORD}"><w:body>{body}</w:body></w:document>',
            "word/footnotes.xml": f'<w:footnotes xmlns:w="{WORD}">{note}</w:footnotes>',
        }
    )


def odt(body):
    spaces = f'xmlns:office="{ODF}:office:1.0" xmlns:text="{ODF}:text:1.0"'
    content = f"<office:body><office:text>{body}</office:text></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "content.xml": f"<office:document-content {spaces}>{content}</office:document-content>",
        }
    )


def pdf(*pages, password=""):
    """A page is its lines of ASCII text. One with fewer than two lines also shows a picture, as a scan does."""
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def named(**values):
        return DictionaryObject(
            {NameObject(f"/{key}"): NameObject(it) if isinstance(it, str) else it for key, it in values.items()}
        )

    writer = PdfWriter()
    for lines in pages:
        page = writer.add_blank_page(595, 842)
        page[NameObject("/Resources")] = named(
            Font=named(F=named(Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding"))
        )
        drawn = "BT /F 12 Tf 14 TL 50 800 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        if len(lines) < 2:
            drawn += " BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI "
        stream = StreamObject()
        stream.set_data(drawn.encode())
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    data = io.BytesIO()
    writer.write(data)
    return data.getvalue()


def chatgpt(title, *messages, day="2026-03-01"):
    """The author and the model take turns, a minute apart. A message is its text, or the fields that differ."""
    start = datetime.fromisoformat(f"{day}T10:00Z").timestamp()
    mapping = {"0": {"id": "0", "message": None, "parent": None}}
    for number, message in enumerate(messages, 1):
        fields = {
            "author": {"role": "user" if number % 2 else "assistant"},
            "create_time": start + 60 * number,
            "content": {"content_type": "text", "parts": [message]},
            "metadata": {},
            "recipient": "all",
        }
        changed = message if isinstance(message, dict) else {}
        mapping[str(number)] = {"id": str(number), "message": fields | changed, "parent": str(number - 1)}
    return {"title": title, "create_time": start, "mapping": mapping, "current_node": str(len(messages))}


def claude(title, *messages):
    """As `chatgpt`."""
    listed = []
    for number, message in enumerate(messages, 1):
        fields = {
            "uuid": str(number),
            "sender": "human" if number % 2 else "assistant",
            "created_at": f"2026-03-01T10:{number:02}:00.000000Z",
            "text": "",
            "content": [{"type": "text", "text": message}],
        }
        listed.append(fields | (message if isinstance(message, dict) else {}))
    return {"uuid": "c", "name": title, "created_at": "2026-03-01T10:00:00Z", "chat_messages": listed}
