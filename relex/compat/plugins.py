"""Load relex from any folder, and load of allennlp-models only what a config names.

Walking all of allennlp-models is slow, and one of its modules downloads data when imported.
"""

import functools
import importlib
import importlib.util
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from relex.compat.patching import after_import, wrap

_REGISTRATION = re.compile(r'(\w+)\.register\(\s*"([^"]+)"')


@after_import("allennlp.common.plugins")
def _default_plugins(module: Any) -> None:
    others = tuple(name for name in module.DEFAULT_PLUGINS if name != "allennlp_models")
    module.DEFAULT_PLUGINS = (*others, "relex.plugin", "probing.commands")

    @wrap(module, "import_plugins")
    def _(import_plugins: Callable[[], None]) -> None:
        # AllenNLP looks in the working folder first, where a user may well keep a probing.py.
        importlib.import_module("probing")
        import_plugins()


@functools.cache
def _registering_modules() -> dict[tuple[str, str], list[str]]:
    """(base class, registered name) -> modules of allennlp-models, read without importing them."""
    modules = defaultdict(list)
    spec = importlib.util.find_spec("allennlp_models")
    if spec and spec.origin:
        package = Path(spec.origin).parent
        for path in sorted(package.rglob("*.py")):
            name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
            for base, registered in _REGISTRATION.findall(path.read_text(encoding="utf-8")):
                modules[base, registered].append(name.removesuffix(".__init__"))
    return dict(modules)


def _import_if_named(base: Any, name: object) -> None:
    registry = getattr(base, "_registry", {})
    if isinstance(name, str) and name not in registry.get(base, ()):
        for module in _registering_modules().get((base.__name__, name), ()):
            importlib.import_module(module)


@after_import("allennlp.common.from_params")
def _import_for_configs(module: Any) -> None:
    @wrap(module.FromParams, "from_params")
    def _(
        from_params: Callable[..., Any], cls: type, params: Any, *args: Any, **extras: Any
    ) -> Any:
        name = params.params.get("type") if isinstance(params, module.Params) else params
        _import_if_named(cls, name)
        return from_params(cls, params, *args, **extras)


@after_import("allennlp.common.registrable")
def _import_for_lookups(module: Any) -> None:
    @wrap(module.Registrable, "resolve_class_name")
    def _(resolve: Callable[..., Any], cls: type, name: str) -> Any:
        _import_if_named(cls, name)
        return resolve(cls, name)
