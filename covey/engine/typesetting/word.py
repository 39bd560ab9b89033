"""The Word file. All of its look is in named styles, so that a publisher can change it in one place."""

from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from covey.engine.typesetting.elements import Element, attributes, element, from_text, paragraph, rewritten, styled
from covey.engine.typesetting.manuscript import BookText, Manuscript, blocks_of, title_of
from covey.protocol.book.typography import conventions
from covey.protocol.settings.typesetting import MILLIMETRES, BookLook

_CENTRE = WD_ALIGN_PARAGRAPH.CENTER
_JUSTIFY = WD_ALIGN_PARAGRAPH.JUSTIFY
_RIGHT = WD_ALIGN_PARAGRAPH.RIGHT
_CONTENTS_START = (
    '<w:r><w:fldChar w:fldCharType="begin"/></w:r><w:r><w:instrText>TOC \\o "1-1" \\h</w:instrText></w:r>'
    '<w:r><w:fldChar w:fldCharType="separate"/></w:r>'
)
_CONTENTS_END = '<w:r><w:fldChar w:fldCharType="end"/></w:r>'


def write(book: Manuscript, target: str) -> list[str]:
    look = book.look
    blocks = [styled("Rights", [paragraph(look.rights)])] if look.rights else []
    for text in book.opening:
        blocks += [styled("Dedication", _unquoted(text.blocks)[:1]), styled("Epigraph", _unquoted(text.blocks)[1:])]
    if look.contents:
        blocks += [styled("TOC Heading", [paragraph(conventions(book.language).contents)]), _contents(book.listed)]
    scene_break = styled("Scene Break", [paragraph(look.scene_break)])
    blocks += rewritten(blocks_of(book.listed), lambda item: [scene_break if item["t"] == "HorizontalRule" else item])
    metadata = {"title": look.title, "subtitle": look.subtitle, "author": look.byline, "lang": book.language}
    warnings = book.convert(blocks, target, metadata, "--to=docx")

    document = docx.Document(str(book.folder / target))
    _set_styles(document.styles, look)
    _set_pages(document, look)
    document.save(str(book.folder / target))
    return warnings


def _unquoted(blocks: list[Element]) -> list[Element]:
    return [inner for block in blocks for inner in (block["c"] if block["t"] == "BlockQuote" else [block])]


def _contents(texts: list[BookText]) -> Element:
    """Word's own table of contents, filled in with links. Word adds the page numbers when it is updated."""
    lines = []
    for text in texts:
        id = text.heading["c"][1][0]
        lines.append([element("Link", [attributes(), from_text(title_of(text)), [f"#{id}", ""]])])
    lines[0].insert(0, element("RawInline", ["openxml", _CONTENTS_START]))
    lines[-1].append(element("RawInline", ["openxml", _CONTENTS_END]))
    return styled("toc 1", [element("Para", line) for line in lines])


def _set_styles(styles: Any, look: BookLook) -> None:
    by_name = {style.name.lower(): style for style in styles}

    def set_style(name: str, scale: float = 1, before: int = 0, after: int = 0, **layout: Any) -> None:
        style = by_name[name.lower()] if name.lower() in by_name else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.element.get_or_add_rPr().remove_all("w:rFonts", "w:color")  # the theme's would outrank ours
        style.font.name = look.font or "Times New Roman"
        style.font.size = Pt(round(look.font_size * scale))
        style.font.color.rgb = RGBColor(0, 0, 0)
        spacing = {"space_before": Pt(before), "space_after": Pt(after), "first_line_indent": Pt(0)}
        for setting, value in (spacing | layout).items():
            setattr(style.paragraph_format, setting, value)

    set_style("Normal", widow_control=True)
    set_style("Body Text", alignment=_JUSTIFY, line_spacing=look.line_spacing / 1.15, first_line_indent=Mm(5))
    set_style("First Paragraph")
    set_style("Compact", alignment=WD_ALIGN_PARAGRAPH.LEFT)
    set_style("Block Text", 0.94, 6, 6)
    set_style("Footnote Text", 0.82)
    set_style("Title", 2.5, 130, 18, alignment=_CENTRE)
    set_style("Subtitle", 1.25, 0, 18, alignment=_CENTRE)
    set_style("Author", 1.25, 18, alignment=_CENTRE)
    set_style("Rights", 0.85, 90, alignment=_CENTRE)
    set_style("Dedication", 1, 130, alignment=_RIGHT, page_break_before=True)
    set_style("Epigraph", alignment=_RIGHT)
    for name in ("Heading 1", "TOC Heading"):
        set_style(name, 1.7, 70, 30, alignment=_CENTRE, page_break_before=True)
    for level in range(2, 7):
        set_style(f"Heading {level}", 1.1, 16, 8, alignment=_CENTRE)
    set_style("toc 1", after=4)
    set_style("Scene Break", 1, 10, 10, alignment=_CENTRE, keep_with_next=True)
    for name in ("Figure", "Captioned Figure", "Image Caption"):
        set_style(name, 0.9, 6, 6, alignment=_CENTRE)
    for name in ("Header", "Footer"):
        set_style(name, 0.85, alignment=_CENTRE)


def _set_pages(document: Any, look: BookLook) -> None:
    section = document.sections[0]
    width, height = MILLIMETRES[look.paper]
    section.page_width, section.page_height = Mm(width), Mm(height)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(look.margin)
    section.header_distance = section.footer_distance = Mm(look.margin / 2)
    section.gutter = Mm(0)
    section.different_first_page_header_footer = True

    head, foot = section.header.paragraphs[0], section.footer.paragraphs[0]
    head.style, foot.style = "Header", "Footer"
    head.text = look.title
    foot._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))

    room = Mm(width - 2 * look.margin)
    for picture in document.inline_shapes:
        scale = min(1, room / picture.width, Mm(0.75 * (height - 2 * look.margin)) / picture.height)
        picture.width, picture.height = round(picture.width * scale), round(picture.height * scale)
