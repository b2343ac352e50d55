"""Keeps the old import path of a module that has moved."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Redirect(Loader):
    def __init__(self, new_names: Mapping[str, str]) -> None:
        self._new_names = new_names

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._new_names else None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns whatever stands in sys.modules afterwards, so both names are one module.
        sys.modules[module.__name__] = importlib.import_module(self._new_names[module.__name__])


def redirect(package: str, moves: Mapping[str, str], to: str | None = None) -> None:
    """`moves` maps old names inside `package` to new ones inside `to`, or else the same package.

    Nothing is imported yet.
    """
    new_names = {f"{package}.{old}": f"{to or package}.{new}" for old, new in moves.items()}
    sys.meta_path.insert(0, _Redirect(new_names))
