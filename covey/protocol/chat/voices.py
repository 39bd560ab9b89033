"""How a role speaks in chat. Nothing here reaches a run."""

from msgspec.structs import asdict

from covey.protocol.chat.orgchart import look_up
from covey.protocol.settings.chat import Address, Department, Emoji, Tone, Voice
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role

_FAMILIAR = "Use the familiar form of address (German du, Polish ty)."
_POLITE = "Use the polite form of address (German Sie, Polish {})."
_WORDING = {
    Address.AUTO: "Use the form of address that the writer uses.",
    Address.DU: _FAMILIAR,
    Address.TY: _FAMILIAR,
    Address.SIE: _POLITE.format("pan/pani"),
    Address.PAN_PANI: _POLITE.format("pan/pani"),
    Address.PAN: _POLITE.format("pan"),
    Address.PANI: _POLITE.format("pani"),
    Tone.CASUAL: "Be casual, like a colleague at the next desk.",
    Tone.MATTER_OF_FACT: "Be matter-of-fact.",
    Tone.FORMAL: "Be formal.",
    Emoji.NEVER: "Use no emoji.",
    Emoji.SPARINGLY: "Use emoji sparingly.",
    Emoji.FREELY: "Use emoji freely.",
}
DEFAULT = Voice(address=Address.AUTO, tone=Tone.MATTER_OF_FACT, emoji=Emoji.NEVER)


def _department(config: Config, person: str) -> Department:
    found = look_up(config.people, person)
    if found is None:
        return Department()
    return look_up(config.departments, found.department) or Department()


def voice_for(config: Config, role: Role, person: str) -> Voice:
    """The voice of the person's department, else the role's. What it leaves open comes from `voice:` in covey.yaml."""
    chosen = look_up(config.voices, _department(config, person).voice) or look_up(config.voices, role.voice)
    layers = [asdict(voice) for voice in (DEFAULT, config.voice, chosen) if voice]
    return Voice(**{name: value for layer in layers for name, value in layer.items() if value})


def manner(config: Config, role: Role, person: str) -> str:
    """The voice as instructions, with the department's own line."""
    voice = voice_for(config, role, person)
    wording = [_WORDING[choice] for choice in (voice.address, voice.tone, voice.emoji) if choice]
    lines = ["Write in the writer's language.", *wording, voice.note, _department(config, person).talk]
    return "\n".join(f"- {line}" for line in lines if line)
