"""No intrinsic depends on llvmlite's typed pointers, whose deprecation emits no warning."""

import ast
from pathlib import Path

import pytest

ENGINE_DIRECTORY = Path(__file__).resolve().parents[2] / "engine"
TYPED_POINTER_ATTRIBUTES = {"as_pointer", "pointee", "voidptr_t"}
ELEMENT_TYPE_KEYWORDS = {"builder.gep": "source_etype", "builder.load": "typ"}


def uses_typed_pointer(node):
    if isinstance(node, ast.Attribute):
        return node.attr in TYPED_POINTER_ATTRIBUTES
    if not isinstance(node, ast.Call):
        return False
    callee = ast.unparse(node.func)
    if callee in ELEMENT_TYPE_KEYWORDS:
        return all(keyword.arg != ELEMENT_TYPE_KEYWORDS[callee] for keyword in node.keywords)
    return callee.endswith("PointerType") and bool(node.args)


def find_typed_pointers(source):
    return [ast.unparse(node) for node in ast.walk(ast.parse(source)) if uses_typed_pointer(node)]


def test_engine_uses_only_opaque_pointers():
    sources = [path.read_text("utf-8") for path in ENGINE_DIRECTORY.rglob("*.py")]
    intrinsic_sources = [source for source in sources if "builder." in source or "llvmlite" in source]
    assert intrinsic_sources
    assert [usage for source in intrinsic_sources for usage in find_typed_pointers(source)] == []


@pytest.mark.parametrize(
    "source",
    [
        "vector.as_pointer()",
        "data.type.pointee",
        "cgutils.voidptr_t",
        "ir.PointerType(vector)",
        "builder.gep(data, [index])",
        "builder.load(pointer, align=4)",
    ],
)
def test_typed_pointer_is_detected(source):
    assert len(find_typed_pointers(source)) == 1
