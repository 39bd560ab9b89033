import os
import subprocess
import sys


def arrange(scene):
    yield
    checkout, tree = scene.folder / "book", scene.folder / "tree"
    (checkout / ".venv").symlink_to(sys.prefix)
    scene.write("book/node_modules/left/index.js", "")
    scene.write("tree/package.json", "{}")
    scene.write("tree/test_sum.py", "def test_sum():\n    assert 1 + 1 == 2\n")
    env = os.environ | {"COVEY_PYTHON": sys.executable, "COVEY_WORKSPACE": str(checkout)}

    def run(lines):
        return subprocess.check_output(["sh", checkout / lines], cwd=tree, env=env, text=True)

    run("node-lines.sh")
    assert (tree / "node_modules/left/index.js").exists()
    assert "1 passed" in run("python-lines.sh")
