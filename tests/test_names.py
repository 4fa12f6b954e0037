import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
PRODUCT = ("agents", "approvals", "bot", "cluster", "core", "tool_store", "workers")


def test_no_public_class_name_is_defined_twice():
    files = defaultdict(list)
    for file in (file for package in PRODUCT for file in (ROOT / package).rglob("*.py")):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                files[node.name].append(file.relative_to(ROOT).as_posix())
    assert files["Reply"] == ["core/reply.py"]
    assert {name: places for name, places in files.items() if len(places) > 1} == {}
