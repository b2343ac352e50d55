"""Where the public inputs come from."""

from pathlib import Path
from typing import NamedTuple

from relex.errors import RelexError
from relex.files import file_hash


class Download(NamedTuple):
    url: str
    sha256: str | None = None

    def fetch(self) -> Path:
        from cached_path import cached_path  # slow to import

        try:
            path = cached_path(self.url)
        except Exception as error:  # each of its HTTP clients raises its own kinds
            raise RelexError(
                f"cannot download {self.url} ({type(error).__name__}). "
                "Fetch it another way, and give its path with --from."
            ) from None
        if self.sha256 and file_hash(path) != self.sha256:
            path.unlink()
            raise RelexError(f"{self.url} does not have the expected SHA-256, {self.sha256}.")
        return path


SEMEVAL = Download(
    "https://raw.githubusercontent.com/sahitya0000/Relation-Classification/"
    "8eebbf2727013aaaa5ecd18b1f4732bd848e1e1c/corpus/SemEval2010_task8_all_data.zip",
    "3bfd3ed634d844c9f95d1e4a1bb042b1c6d498ed7b4182dcadecde9bb95a8e71",
)
GLOVE = Download("https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip")
_ELMO = (
    "https://allennlp.s3.amazonaws.com/models/elmo/2x4096_512_2048cnn_2xhighway/"
    "elmo_2x4096_512_2048cnn_2xhighway"
)
ELMO_OPTIONS = Download(f"{_ELMO}_options.json")
ELMO_WEIGHTS = Download(f"{_ELMO}_weights.hdf5")
DDI = Download(
    "https://raw.githubusercontent.com/isegura/DDICorpus/819b0fa/DDICorpus-2013.zip",
    "87fc63e32ebce20d9841c372e0c594ec72d60882ab5621550ca73c3eaf80ab60",
)
