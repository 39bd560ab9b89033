"""One scripted answer as Google's own API sends it. Importing this teaches the model server that API."""

import json

from tests.support.model_wire import WIRES

MODEL = "gemini-2.5-pro"


def generate_content(answer, _request):
    parts = [{"text": answer.text}] if answer.text else []
    parts += [{"functionCall": {"name": call.name, "args": json.loads(call.arguments)}} for call in answer.calls]
    tokens = answer.tokens
    whole = {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": tokens.input,
            "cachedContentTokenCount": tokens.cache_read,
            "candidatesTokenCount": tokens.output,
            "totalTokenCount": tokens.input + tokens.output,
        },
    }
    return whole, [whole]


WIRES[f"/v1beta/models/{MODEL}:streamGenerateContent"] = generate_content
