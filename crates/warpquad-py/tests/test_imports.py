"""The package's modules import one way."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

import warpquad as wq


def circle(root):
    """The modules of one, if there is any. Imports inside functions and under TYPE_CHECKING count too."""
    files = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (*root.rglob("*.pyi"), *root.rglob("*.py"))
    }
    graph = {module: set() for module in files}
    for module, path in files.items():
        package = module if path.stem == "__init__" else module.rpartition(".")[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                graph[module] |= {own if (own := f"{source}.{alias.name}") in files else source for alias in node.names}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def test_the_package_has_no_circle():
    assert circle(Path(wq.__file__).parent) == []


@pytest.mark.parametrize(
    "back", ["from .a import f", "def f():\n    from . import a", "if TYPE_CHECKING:\n    import package.a"]
)
def test_a_hidden_circle_is_found(back, tmp_path):
    (root := tmp_path / "package").mkdir()
    (root / "a.py").write_text("from . import b")
    (root / "b.py").write_text(back)
    assert set(circle(root)) == {"package.a", "package.b"}
