"""The words in which results answer a question, for those who read results and compute nothing."""

from probing.stats.verdicts import OPPOSITE, SMALL, UNDECIDED, UNTESTABLE, YES

__all__ = ["OPPOSITE", "SMALL", "UNDECIDED", "UNTESTABLE", "YES"]
