"""Tags and trees from any parser's CoNLL-U output."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import conllu
from conllu.exceptions import ParseException

from relex.corpus.parsing.annotation import Parse, Words
from relex.corpus.preparing.spelling import bare_tag
from relex.errors import RelexError, brief, located
from relex.files import read_text
from relex.text.example import Example, as_words
from relex.text.tree import Tree


def read_parses(path: Path, examples: list[Example]) -> dict[Words, Parse]:
    """Sentences are matched by their tokens, so their order in the file does not matter."""
    parses: dict[Words, Parse] = {}
    text = unicodedata.normalize("NFC", read_text(path))
    blocks = [block for block in re.split(r"\n\s*\n", text) if block.strip()]
    for number, block in enumerate(blocks, start=1):
        with located(f"{path}: sentence {number}"):
            for words, parse in _readings(block):
                parses.setdefault(as_words(words), parse)
    if unparsed := [example for example in examples if example.words not in parses]:
        raise RelexError(
            f"{path} has no sentence with the tokens of {len(unparsed):,} examples, such as id "
            f"{unparsed[0].id}: {brief(' '.join(unparsed[0].words), 120)}. Give your parser the "
            "tokens that --write-sentences FILE lists, and tell it not to tokenise."
        )
    return parses


def _readings(block: str) -> Iterator[tuple[Words, Parse]]:
    """The sentence by syntactic words ("do", "n't"), then by surface tokens ("don't")."""
    try:
        rows = list(conllu.parse_token_and_metadata(block.strip("\n")))
    except (ParseException, ValueError) as error:
        raise RelexError(f"not CoNLL-U: {error}.") from None
    words = [row for row in rows if isinstance(row["id"], int)]  # no ranges, no empty nodes
    if not words:
        return
    if [row["id"] for row in words] != list(range(1, len(words) + 1)):
        raise RelexError("its words are not numbered 1, 2, 3. Is a blank line missing?")
    if any(row.get("head") is None or row.get("deprel", "_") == "_" for row in words):
        raise RelexError("a word has no HEAD and DEPREL. Are its ten columns separated by tabs?")
    tree = Tree(tuple(row["head"] - 1 for row in words), tuple(row["deprel"] for row in words))
    entities = [_given(row.get("misc") or {}, "NER", "ner") for row in words]
    tags = [_given(row, "xpos", "upos") for row in words]
    if not all(tags):
        raise RelexError("a word has _ for both UPOS and XPOS. Run the parser's tagger too.")
    parse = Parse(
        tuple(tags),
        tuple(bare_tag(tag or "O") for tag in entities) if any(entities) else None,
        tree,
    )
    forms = [row["form"] for row in words]
    yield tuple(forms), parse
    ranges = [row for row in rows if isinstance(row["id"], tuple) and row["id"][1] == "-"]
    if ranges:
        yield _merged(forms, parse, tree, ranges)


def _given(row: dict[str, Any], *keys: str) -> str:
    """The first of these values that is there; `_` stands for none."""
    return next((row[key] for key in keys if row.get(key) not in (None, "", "_")), "")


def _merged(forms: list[str], parse: Parse, tree: Tree, ranges: list[Any]) -> tuple[Words, Parse]:
    """A multiword token takes the tags and the governor of its highest word."""
    starts = {row["id"][0] - 1: (row["id"][2], row["form"]) for row in ranges}
    tokens: list[str] = []
    leaders: list[int] = []
    token_of: list[int] = []
    while (start := len(token_of)) < len(forms):
        end, form = starts.get(start, (start + 1, forms[start]))
        members = range(start, min(max(end, start + 1), len(forms)))
        token_of += [len(tokens)] * len(members)
        leaders.append(min(members, key=tree.depth))
        tokens.append(form)

    def of_leaders(layer: tuple[str, ...] | None) -> tuple[str, ...]:
        return tuple(layer[word] for word in leaders) if layer else ()

    token_of.append(-1)  # the root stays the root
    governors = tuple(token_of[tree.governors[word]] for word in leaders)
    merged_tree = Tree(governors, of_leaders(tree.labels))
    return tuple(tokens), Parse(
        of_leaders(parse.pos_tags), of_leaders(parse.entity_tags) or None, merged_tree
    )
