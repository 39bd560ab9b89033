import unicodedata

import pytest

from covey.checks.guard import Guard
from covey.protocol.settings.config import parse_config
from covey.protocol.settings.role import parse_role

NOISE = "q7Zr2Lm9Xc4Vb8Nk1Hs6Jd3Fg5Tw0Py" * 3


@pytest.fixture
def guard(tmp_path):
    def build(settings="", environ=None, roles=()):
        return Guard(parse_config(f"format: 1\n{settings}".encode()), roles, environ or {}, tmp_path)

    return build


def test_the_value_of_every_configured_variable_is_a_secret(guard):
    role = parse_role(
        "roles/a.md",
        b"---\nruntime: attached\nfallback: {runtime: openai, model: m, api_key_env: SPARE}\n"
        b"mcp: {desk: {url: u, token_env: DESK}}\n---\n",
    )
    names = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "COVEY_NOTIFY", "OWN", "SPARE", "DESK"]
    environ = {name: f"value-{n}-of-mine\n" for n, name in enumerate([*names, "UNRELATED"])}
    built = guard("secrets: [OWN]", environ, [role])
    for name in names:
        [finding] = built.findings(f"it is {environ[name].strip()}!", "the note")
        assert finding.text == f"the note: holds the value of {name}. Remove it."
    assert built.redact("a value-0-of-mine b value-6-of-mine") == "a [secret] b value-6-of-mine"


@pytest.mark.parametrize(
    "key",
    [
        *(prefix + NOISE for prefix in ("sk-ant-api03-", "sk-proj-", "sk-", "ghp_", "github_pat_", "xoxb-1", "hf_")),
        "AKIA" + NOISE.upper()[:16],
        "-----BEGIN RSA " + f"PRIVATE KEY-----\n{NOISE}\n{NOISE}\nq7Zr==",
    ],
)
@pytest.mark.parametrize("around", ["key={}\n-----END", '"line\\n{}\n-----END'])
def test_well_known_keys_are_found_and_wholly_redacted(guard, key, around):
    assert [finding.check for finding in guard().findings(around.format(key), "note")] == ["secrets"]
    assert guard().redact(around.format(key)) == around.format("[secret]")


@pytest.mark.parametrize(
    "text",
    [
        "Set it to sk-ant-api03-" + "x" * 40,
        "AKIA" + "IOSFODNN7EXAMPLE",
        f"task-{NOISE}",
        "It starts with -----BEGIN " + "PRIVATE KEY----- and is kept elsewhere.",
        "ollama needs no key",
    ],
)
def test_examples_and_stand_ins_are_no_secrets(guard, text):
    assert guard(environ={"OPENAI_API_KEY": "ollama"}).findings(text, "note") == []


@pytest.mark.parametrize(
    ("name", "forms"),
    [
        ("Kowalski", "Kowalskiego Kowalskiemu Kowalskim Kowalscy Kowalskich Kowalska Kowalskiej KOWALSKĄ kowalskim"),
        ("Zawadzka", "Zawadzkiej Zawadzką Zawadzcy"),
        ("Marta", "Marty Marcie Martę Martą Marto marta PaniMarta Mar\xadta"),
        ("Agnieszka", "Agnieszki Agnieszce"),
        ("Wanda", "Wandzie"),
        ("Miller", "Millers Millerowi"),
        ("Jones", "Joneses"),
        ("Barbara", "Barbarze"),
        ("Kinga", "Kindze"),
        ("Ewa", "Ewie Ewy"),
        ("Zofia", "Zofii Zofię"),
        ("Kasia", "Kasi Kasiu"),
        ("Maja", "Mai"),
        ("Marek", "Marka Markowi Markiem Marku"),
        ("Paweł", "Pawła Pawle Pawłem"),
        ("Piotr", "Piotrze Piotrowi"),
        ("Kacper", "Kacpra Kacprze"),
        ("Jerzy", "Jerzego Jerzym"),
        ("Antoni", "Antoniego Antonim"),
        ("Nowak", "Nowakiem Nowakowie Nowaków Nowakowa Nowakównie"),
        ("Gołąb", "Gołębia Gołębiowi Gołąba"),
        ("Stępień", "Stępnia Stępniem Stępniowi"),
        ("Kozioł", "Kozła Kozioła"),
        ("Wróbel", "Wróbla Wroblem"),
        ("Kościuszko", "Kościuszki Kościuszce"),
        ("Kraków", "Krakowie Krakowa"),
        ("Żółkiewski", "Zolkiewskiego " + unicodedata.normalize("NFD", "Żółkiewską")),
        ("Smith", "Smitha Smithem Smith"),
    ],
)
def test_a_forbidden_name_is_found_in_every_form(guard, name, forms):
    built = guard(f"names: {{forbidden: [{name}]}}")
    assert {form: built.redact(f"o _{form}_.") for form in forms.split()} == dict.fromkeys(forms.split(), "o _[name]_.")
    assert (
        built.findings(f"o {name}", "note")[0].text
        == "note: holds a forbidden name (entry 1 of names.forbidden). Remove it."
    )


def test_ordinary_words_are_not_names(guard):
    built = guard("names: {forbidden: [Ala, Marta, Marek, Maja, Lis, Tom, Jan Kowalski, Sikora], allow: [sikora]}")
    text = "Ale w marcu martwy lis i sikora. Marcin i Jan mają drugi tom, a kowal zna tę markę. Kowalczyk też."
    assert built.findings(text, "note") == []


def test_a_full_name_is_redacted_whole_and_its_surname_alone(guard):
    built = guard("names: {forbidden: [Jan Kowalski]}")
    assert built.redact("z Janem\nKowalskim, o Kowalskim; Jan zaś") == "z [name], o [name]; Jan zaś"


def test_the_list_may_be_outside_and_saved_on_windows(guard, tmp_path_factory):
    path = tmp_path_factory.mktemp("private") / "names.txt"
    path.write_bytes(
        unicodedata.normalize("NFD", "\ufeff# Rodzina\r\n- Wiśniewska  # ciotka\r\nola, NOWAK\r\n").encode()
    )
    built = guard(f"names: {{forbidden_file: {path}}}")
    assert built.redact("Rodzina Wiśniewskiej, Oli i Nowaka") == "Rodzina [name], [name] i [name]"
    assert "line 2 of the list" in built.findings("Wiśniewską", "note")[0].text


def test_a_missing_list_passes_nothing(guard):
    built = guard("names: {forbidden_file: ../gone.txt}")
    [finding] = built.findings("harmless", "note")
    assert built.problem and "../gone.txt" in finding.text and "names.forbidden_file" in finding.text
