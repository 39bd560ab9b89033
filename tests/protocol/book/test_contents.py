from covey.protocol.book.contents import contents, editions, in_edition


def under(folder: str, names: str) -> list[str]:
    return [f"{folder}/{name}.md" for name in names.split()]


def test_chapters_come_in_natural_order() -> None:
    ordered = under("rozdzialy", "prolog 1 02 2a 3-powodz 3-wesele 10 czesc-2/1 epilog")
    assert contents(sorted(ordered)).chapters == ordered


def test_one_version_of_each_chapter_is_used() -> None:
    book = contents(under("rozdzialy", "01 01-gpt 01.v2 02-v2 02-v10 03-old-house warianty/01 README _notes"))
    assert book.chapters == under("rozdzialy", "01 02-v10 03-old-house")
    assert sorted(book.variants) == under("rozdzialy", "01-gpt 01.v2 02-v2")


def test_paratext_has_its_place_by_its_name() -> None:
    book = contents(under("paratekst", "o-autorce blurb mapa Wstęp posłowie 1-przedmowa motto dedication"))
    assert book.opening == under("paratekst", "dedication motto")
    assert book.front == under("paratekst", "1-przedmowa Wstęp")
    assert book.back == under("paratekst", "posłowie mapa o-autorce")


def test_an_edition_has_only_its_own_files() -> None:
    paths = [*under("rozdzialy", "01 en/01 en/warianty/01"), *under("paratekst", "wstep en/wstep de/wstep")]
    assert editions(paths) == ["en"]
    assert contents(paths).paths == ["paratekst/wstep.md", "rozdzialy/01.md"]
    assert contents(paths, "en").paths == [in_edition(path, "en") for path in contents(paths).paths]
