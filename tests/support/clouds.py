"""Other providers: the manual's example for each, and their ways of answering."""

import base64
import json
import re
import struct
import zlib
from pathlib import Path

import yaml

from tests.support.model_server import Fault
from tests.support.model_wire import messages

MANUAL = Path(__file__).parents[2] / "docs" / "how-to" / "choose-a-model.md"


def documented(heading):
    """The settings in the first example under a heading of the manual."""
    example = re.search(rf"^#+ {heading}\n.*?^```(?:yaml|json)\n(.*?)^```", MANUAL.read_text(), re.M | re.S)
    return yaml.safe_load(example[1])


def chunks(*events):
    """A stream of exactly these events."""
    return Fault(
        200, "".join(f"data: {json.dumps(each)}\n\n" for each in events), {"content-type": "text/event-stream"}
    )


def chunk(finish=None, usage=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], "usage": usage}


def _frame(event):
    names = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in names.items()
    )
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def on_bedrock(answer, model):
    """An answer in AWS's binary event stream."""
    frames = b"".join(map(_frame, messages(answer, {"model": model})[1]))
    return Fault(200, frames, {"content-type": "application/vnd.amazon.eventstream"})
