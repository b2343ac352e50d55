"""A data set on the Hugging Face Hub, by the Parquet files that the Hub makes of each."""

from pathlib import Path

from relex.errors import RelexError

PREFIX = "hf:"
_PARQUET_BRANCH = "refs/convert/parquet"


def is_on_hub(source: Path) -> bool:
    return source.as_posix().startswith(PREFIX) and not source.exists()


def fetch(source: Path) -> Path:
    """`source` is hf:NAME or hf:NAME:CONFIG. The folder that results has one for each split."""
    import huggingface_hub  # slow to import

    name, _, config = source.as_posix().removeprefix(PREFIX).partition(":")
    try:
        files = huggingface_hub.list_repo_files(name, repo_type="dataset", revision=_PARQUET_BRANCH)
        configs = sorted({file.split("/")[0] for file in files if file.endswith(".parquet")})
        config = config or (configs[0] if len(configs) == 1 else "")
        if config not in configs:
            raise RelexError(f"{name}: choose among {', '.join(configs)}, as in hf:{name}:CONFIG.")
        folder = huggingface_hub.snapshot_download(
            name, repo_type="dataset", revision=_PARQUET_BRANCH, allow_patterns=f"{config}/*"
        )
    except RelexError:
        raise
    except Exception as error:  # each of its HTTP clients raises its own kinds
        raise RelexError(
            f"cannot fetch the data set {name} ({type(error).__name__}). Check the name, or save "
            "it with `save_to_disk`, and give that folder."
        ) from None
    return Path(folder) / config
