"""Archives appear whole, and someone else's cannot run code or write outside its folder."""

import os
import pickle
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from relex.compat.patching import Overlay, after_import, wrap
from relex.errors import RelexError
from relex.files import atomic_path, read_json

TRUST_VARIABLE = "RELEX_TRUST_ARCHIVES"

# Options that make transformers fetch code or unpickle, and options that name a place to write.
_UNSAFE_KEY = re.compile(
    r"trust_remote_code|weights_only|_?attn_implementation|use_kernels|offload_folder"
    r"|\w*cache_dir(ectory)?|serialization_dir"
)

# Any string in a config can be shorthand for {"type": string}, and parts are built long after
# loading, so the dotted strings of untrusted archives are remembered, each with its key.
_untrusted_strings: dict[str, str] = {}


def _refusal(key: str, reason: str) -> RelexError:
    return RelexError(
        f"The archive's config key {key} {reason}. "
        f"If you trust the archive, set {TRUST_VARIABLE}=1."
    )


def _vet(value: Any, path: str = "") -> None:
    if isinstance(value, str) and "." in value:
        _untrusted_strings[value] = path
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            inner_path = f"{path}.{key}".lstrip(".")
            if _UNSAFE_KEY.fullmatch(str(key)):
                raise _refusal(inner_path, "can run code or write outside the archive's folder")
            _vet(inner, inner_path)


@after_import("allennlp.common.registrable")
def _no_imports_by_archives(module: Any) -> None:
    @wrap(module.Registrable, "resolve_class_name")
    def _(resolve: Callable[..., Any], cls: Any, name: str) -> Any:
        distrusted = name in _untrusted_strings and os.environ.get(TRUST_VARIABLE) != "1"
        if distrusted and name not in cls._registry[cls]:
            raise _refusal(_untrusted_strings[name], f"would import and call {name}")
        return resolve(cls, name)


@contextmanager
def _open_tar(path: str, mode: str) -> Iterator[tarfile.TarFile]:
    if mode.startswith("w"):
        # Weights hardly compress, so the fastest level costs little space.
        with atomic_path(Path(path)) as draft, tarfile.open(draft, "w:gz", compresslevel=1) as tar:
            yield tar
    else:
        with tarfile.open(path, "r:gz") as tar:
            tar.extraction_filter = tarfile.data_filter
            yield tar


@after_import("allennlp.models.archival")
def _archives(module: Any) -> None:
    from allennlp.common import params

    def read_config(path: str, overrides: str | dict[str, Any]) -> Any:
        if not os.path.isfile(path):
            raise RelexError("This is not a run or an archive: it holds no config.json.")
        config = read_json(Path(path))  # not as Jsonnet, which can read files and the environment
        if os.environ.get(TRUST_VARIABLE) != "1":
            _vet(config)
        if isinstance(overrides, str):
            overrides = params.parse_overrides(overrides, params._environment_variables())
        return params.Params(params.with_overrides(config, overrides) if overrides else config)

    module.tarfile = Overlay(tarfile, open=_open_tar)
    module.Params = Overlay(params.Params, from_file=read_config)

    @wrap(module, "load_archive")
    def _(load: Callable[..., Any], archive_file: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return load(archive_file, *args, **kwargs)
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise RelexError(f"{archive_file} is not a sound model archive: {error}.") from None
        except pickle.UnpicklingError:
            raise RelexError(f"{archive_file}: its weights file holds more than tensors.") from None
        except RelexError as error:
            raise RelexError(f"{archive_file}: {error}") from None
