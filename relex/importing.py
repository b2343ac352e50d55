"""Importing the user's own code, which may lie in the working folder."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType

from relex.errors import RelexError


def import_users_module(name: str) -> ModuleType:
    """`name` is a module's dotted name, or the path of its file."""
    folder, module = os.getcwd(), name
    if name.endswith(".py"):
        folder, module = str(Path(name).absolute().parent), Path(name).stem
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise RelexError(f"cannot import {name}: {error}.") from None
    if name.endswith(".py") and Path(found.__file__ or "").resolve() != Path(name).resolve():
        raise RelexError(f"another module is already called {module}. Rename {name}.")
    return found
