"""The settings with which a chat client starts `covey mcp`."""

import json
from pathlib import Path

from covey.sandbox import installation


def client_settings(root: Path, role: str) -> str:
    """A desktop client has a short PATH, without ~/.local/bin. So covey is named in full, and gets this shell's."""
    python, *flags = installation.PYTHON
    server = {
        "command": python,
        "args": [*flags, "-m", "covey", "-C", str(root), "mcp", *(["--role", role] if role else ["--desk"])],
        "env": {"PATH": installation.search_path()},
    }
    return json.dumps({"mcpServers": {"covey": server}}, indent=2, ensure_ascii=False)
