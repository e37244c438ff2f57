"""Optional peers. The `benchmark` extra omits these: they have no usable wheel, or serve one comparison only."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def import_optional_peer(distribution_name: str, module_name: str, class_name: str) -> Any:
    """Return the peer's class. If its package is not installed, print `distribution_name` and return None."""
    if find_spec(module_name.partition(".")[0]) is None:
        print(f"Skipping the peer {distribution_name}, which is not installed.", flush=True)
        return None
    return getattr(import_module(module_name), class_name)
