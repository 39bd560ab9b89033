from tests.support.books import install_typesetters, pdf_pages, png


def arrange(scene):
    install_typesetters(scene.tools)
    scene.write("ferry.png", png(120, 60))
    scene.before("The Last Crossing", "mkdir obrazy && cp ../ferry.png obrazy/ && covey save obrazy")
    yield
    text = " ".join(pdf_pages(scene.folder / "book/build/book.pdf"))
    for shown in ("The Ferry", "Anna Sowa", "The ferry at dawn", "Recorded in May"):
        assert shown in text
