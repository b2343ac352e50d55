"""How a patch is declared and applied."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_PATCHES: dict[str, list[Callable[[Any], AbstractContextManager[None]]]] = defaultdict(list)


def around_import(name: str) -> Callable[[Callable[[Any], Iterator[None]]], None]:
    """Register a generator whose `yield` is the moment when module `name` executes."""
    return lambda patch: _PATCHES[name].append(contextmanager(patch))


def after_import(name: str) -> Callable[[Callable[[Any], None]], None]:
    """Register a function that receives module `name` before its importer does."""

    def register(patch: Callable[[Any], None]) -> None:
        @around_import(name)
        def _(module: Any) -> Iterator[None]:
            yield
            patch(module)

    return register


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace `owner.name` by the decorated function, which gets the original first.

    The signature is kept, because `from_params` reads it.
    """

    def replace(replacement: Callable[..., Any]) -> None:
        stored = vars(owner)[name]
        is_class_method = isinstance(stored, classmethod)
        original = stored.__func__ if is_class_method else stored

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, classmethod(wrapper) if is_class_method else wrapper)

    return replace


class Overlay:
    """Stands in for a library inside one AllenNLP module; everyone else keeps the real one."""

    def __init__(self, library: object, **replacements: object) -> None:
        vars(self).update(replacements, _library=library)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._library, name)


class _PatchingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        with ExitStack() as stack:
            for patch in _PATCHES[self.name]:
                stack.enter_context(patch(module))
            super().exec_module(module)


def find_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, path) if name in _PATCHES else None
    if spec and spec.origin:
        spec.loader = _PatchingLoader(name, spec.origin)
    return spec
