"""What keeps the package easy to find one's way in."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]


def test_no_class_name_stands_twice():
    modules = (ast.parse(path.read_bytes()) for path in (ROOT / "covey").rglob("*.py"))
    names = Counter(node.name for module in modules for node in module.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("covey", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_the_architecture_page_names_only_files_that_exist():
    named = re.findall(r"`([a-z_]+(?:/[a-z_]+)*(?:\.py|/))`", (ROOT / "docs/architecture.md").read_text())
    assert len(named) > 40
    assert [path for path in named if not ((ROOT / "covey" / path).exists() or (ROOT / path).exists())] == []
