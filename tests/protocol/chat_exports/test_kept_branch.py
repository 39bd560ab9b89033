"""A chat export is read as what the author saw on the screen."""

import pytest

from covey.errors import BadFile
from covey.protocol.chat_exports.reading import conversations
from tests.support.sources import chatgpt, claude


def said(conversation):
    (chat,) = conversations("conversations.json", [conversation])
    return [(message.speaker, message.text) for message in chat.messages]


def text(*parts, kind="text"):
    return {"content": {"content_type": kind, "parts": list(parts)}}


def test_chatgpt_gives_the_branch_that_was_kept():
    chat = chatgpt("Most", "Pytanie", "Dobra odpowiedź", "Zła odpowiedź")
    chat["mapping"]["3"]["parent"] = "1"
    assert said(chat | {"current_node": "2"}) == [("Autor", "Pytanie"), ("ChatGPT", "Dobra odpowiedź")]
    assert [words for _, words in said(chat | {"current_node": None})] == ["Pytanie", "Zła odpowiedź"]


@pytest.mark.parametrize(
    "hidden",
    [
        {"author": {"role": "system"}},
        {"author": {"role": "tool"}},
        {"recipient": "bio"},
        {"channel": "analysis"},
        {"metadata": {"is_visually_hidden_from_conversation": True}},
        text("x", kind="user_editable_context"),
        {"content": {"content_type": "thoughts", "thoughts": [{"content": "x"}]}},
    ],
)
def test_hidden_and_tool_messages_are_left_out(hidden):
    assert said(chatgpt("Most", "Pytanie", text("ukryte") | hidden)) == [("Autor", "Pytanie")]


def test_dictated_words_are_kept_and_markers_are_not():
    voice = text(
        {"content_type": "audio_transcription", "text": "Woda szła nocą"},
        {"content_type": "audio_asset_pointer"},
        kind="multimodal_text",
    )
    answer = 'W \ue200entity\ue202["city","Opolu","miasto"]\ue201 też.\ue200cite\ue202turn0search1\ue201【3†source】'
    assert said(chatgpt("Most", voice, answer)) == [("Autor", "Woda szła nocą"), ("ChatGPT", "W Opolu też.")]


def test_claude_gives_the_latest_branch_without_thinking_or_tools():
    blocks = [
        {"type": "thinking", "thinking": "hm"},
        {"type": "tool_result", "text": "x"},
        {"type": "text", "text": "Tak"},
    ]
    chat = claude("Most", "Pytanie", "Porzucona", {"sender": "assistant", "text": "hm Tak", "content": blocks})
    for message, parent in zip(chat["chat_messages"], ("00000000-0000-4000-8000-000000000000", "1", "1"), strict=True):
        message["parent_message_uuid"] = parent
    assert said(chat) == [("Autor", "Pytanie"), ("Claude", "Tak")]
    assert said(chat | {"current_leaf_message_uuid": "2"})[1] == ("Claude", "Porzucona")


def test_an_older_claude_export_is_read_in_order_with_pasted_text():
    pasted = [{"file_name": "paste.txt", "extracted_content": "List"}, {"file_name": "a.pdf", "extracted_content": "x"}]
    chat = claude("Most", {"content": [], "text": "Oto on", "attachments": pasted}, "Dziękuję")
    assert said(chat) == [("Autor", "Oto on\n\nList"), ("Claude", "Dziękuję")]


@pytest.mark.parametrize("other", [[], {}, 3, [1], {"segments": []}, [{"title": "x"}]])
def test_other_json_is_no_export(other):
    assert conversations("a.json", other) is None


@pytest.mark.parametrize("damage", [{"parent": "2"}, {"parent": "gone"}, {"message": 7}])
def test_a_damaged_conversation_is_not_passed_over_in_silence(damage):
    chat = chatgpt("Most", "Pytanie", "Odpowiedź")
    chat["mapping"]["1"] |= damage
    with pytest.raises(BadFile, match=r"damaged.*covey import"):
        conversations("conversations.json", [chat])
