"""File formats, a module each. Subclass `Format` and `register` it to add one."""

from relex.corpus.formats import entities, opennre, semeval, table, tacred, tagged  # noqa: F401
from relex.corpus.formats.base import FORMATS, Format, JsonFormat, register

__all__ = ["FORMATS", "Format", "JsonFormat", "register"]
