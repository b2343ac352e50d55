"""What `relex explain` finds of one sentence."""

from typing import Any

from pydantic import BaseModel


class WordEffect(BaseModel):
    word: str
    position: int
    answer_without: str
    # Of the answer to the whole sentence: its probability without the word, and how much its
    # log-odds fall. None for a model that gives only labels.
    probability_without: float | None = None
    fall: float | None = None


class Neighbour(BaseModel):
    id: str
    # With <e1> and <e2> around the arguments.
    text: str
    label: str
    similarity: float


class ExplanationRecord(BaseModel):
    source: str
    # With <e1> and <e2> around the arguments.
    text: str
    words: list[str]
    # Before each word, and after the last.
    gaps: list[str]
    head: tuple[int, int]
    tail: tuple[int, int]
    gold: str | None = None
    answer: str | None = None
    # Of the likeliest labels.
    probabilities: dict[str, float] = {}
    # For each word outside the arguments, the largest effect first.
    effects: list[WordEffect] = []
    neighbours: list[Neighbour] = []
    # Otherwise the neighbours are the nearest by their words.
    is_by_vectors: bool = False
    notes: list[str] = []
    # For a file of answers: the lines of questions.jsonl that would complete this.
    questions: list[dict[str, Any]] = []
