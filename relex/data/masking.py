"""Hides the names of entities. An indexer does it, so training and probing cannot disagree."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from allennlp.common.checks import ConfigurationError
from allennlp.data import Token, TokenIndexer, Vocabulary
from allennlp.data.token_indexers import SingleIdTokenIndexer
from allennlp.data.vocabulary import DEFAULT_OOV_TOKEN

from relex.compat.internals import feature_name
from relex.corpus import Example, Span, Tree
from relex.data.role_tokens import ArgumentToken, Role, warn_of_unseen
from relex.data.type_indexer import MASKED_TYPES, TypeIndexer
from relex.edits.built_in import NO_ENTITY, tag_runs
from relex.edits.splicing import main_word, overlap
from relex.errors import RelexError
from relex.text.example import ROOT

ARGUMENTS, ENTITIES = "arguments", "entities"

_DESCRIPTIONS: dict[str, Callable[[Role], str]] = {
    "type+role": lambda role: f"{role.name}:{role.type}",
    "type": lambda role: f"{role.type}",
    "role": lambda role: role.name,
    "unknown": lambda role: "",
}


class Blinded(NamedTuple):
    example: Example
    # The role of each token that stands for an entity other than the arguments.
    others: dict[int, Role]


def blinded(example: Example, with_entities: bool) -> Blinded:
    """Shrink each name to its main word, which keeps its tags and its place in the tree.

    Arguments that overlap become one token, which has both roles.
    """
    head, tail = example.head, example.tail
    if overlap(example):
        head = tail = example.extent
    others = dict(_other_entities(example)) if with_entities else {}
    main = list(range(len(example.tokens)))
    for span in (head, tail, *others):
        word = main_word(example.tree, span) if example.tree else span.end - 1
        main[span.start : span.end] = [word] * len(span.indices)
    kept = sorted(set(main))
    place = {word: at for at, word in enumerate(kept)}

    def picked(layer: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return layer and tuple(layer[word] for word in kept)

    def shrunk(span: Span) -> Span:
        return Span(place[main[span.start]], place[main[span.start]] + 1)

    if tree := example.tree:
        governors = (tree.governors[word] for word in kept)
        tree = Tree(
            tuple(ROOT if each == ROOT else place[main[each]] for each in governors),
            tuple(tree.labels[word] for word in kept),
        )
    short = replace(
        example,
        tokens=tuple(example.tokens[word] for word in kept),
        head=shrunk(head),
        tail=shrunk(tail),
        pos_tags=picked(example.pos_tags),
        entity_tags=picked(example.entity_tags),
        tree=tree,
    )
    return Blinded(short, {shrunk(span).start: role for span, role in others.items()})


@TokenIndexer.register("relex_masked")
class MaskedIndexer(TokenIndexer):
    """Shows `indexer` one symbol in place of each token of an argument (Zhang et al., 2017).

    `mode` says what the symbol tells: "type+role", "type", "role", or nothing ("unknown").
    Length, tags and tree stay as they are. Registered as "relex_masked".
    """

    def __init__(self, indexer: TokenIndexer, mode: str = "type+role") -> None:
        super().__init__()
        if mode not in _DESCRIPTIONS:
            raise ConfigurationError(
                f"no masking {mode!r}. Choose from {', '.join(_DESCRIPTIONS)}."
            )
        self.indexer = indexer
        self.mode = mode

    def mask(self, token: Token) -> Token:
        if not isinstance(token, ArgumentToken):
            return token
        if "type" in self.mode and any(role.type is None for role in token.roles):
            raise RelexError(
                f"example {token.example.id} has no argument types, and this model masks by type. "
                "Give head_type and tail_type, or train with masking='role'."
            )
        description = "+".join(dict.fromkeys(map(_DESCRIPTIONS[self.mode], token.roles)))
        symbol = f"@@{description}@@" if description else DEFAULT_OOV_TOKEN
        return ArgumentToken(symbol, token, token.roles, token.example, is_symbol=True)

    def count_vocab_items(self, token: Token, counter: dict[str, dict[str, int]]) -> None:
        # The word too, so that the model can be probed on unmasked text.
        self.indexer.count_vocab_items(token, counter)
        if isinstance(token, ArgumentToken):
            masked = self.mask(token)
            if masked.text != DEFAULT_OOV_TOKEN:
                self.indexer.count_vocab_items(masked, counter)
            for role in token.roles if "type" in self.mode else ():
                counter[MASKED_TYPES][_DESCRIPTIONS[self.mode](role)] += 1

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> dict[str, Any]:
        masked = [self.mask(token) for token in tokens]
        if MASKED_TYPES in vocabulary.get_namespaces():
            known = vocabulary.get_token_to_index_vocabulary(MASKED_TYPES)
            for role in {role for token in tokens for role in getattr(token, "roles", ())}:
                if _DESCRIPTIONS[self.mode](role) not in known:
                    warn_of_unseen(role)
        return self.indexer.tokens_to_indices(masked, vocabulary)

    def get_empty_token_list(self) -> dict[str, Any]:
        return self.indexer.get_empty_token_list()

    def get_padding_lengths(self, indexed_tokens: dict[str, Any]) -> dict[str, int]:
        return self.indexer.get_padding_lengths(indexed_tokens)

    def as_padded_tensor_dict(
        self, tokens: dict[str, Any], padding_lengths: dict[str, int]
    ) -> dict[str, Any]:
        return self.indexer.as_padded_tensor_dict(tokens, padding_lengths)


def unwrapped(indexer: TokenIndexer) -> TokenIndexer:
    return indexer.indexer if isinstance(indexer, MaskedIndexer) else indexer


def feature_of(indexer: TokenIndexer) -> str:
    """Return the name of the token attribute that `indexer` reads."""
    indexer = unwrapped(indexer)
    if isinstance(indexer, TypeIndexer):
        return "roles"
    return feature_name(indexer) if isinstance(indexer, SingleIdTokenIndexer) else "text"


def check_masked_alike(indexers: dict[str, TokenIndexer], is_blinded: bool = False) -> None:
    modes = {
        name: indexer.mode if isinstance(indexer, MaskedIndexer) else "none"
        for name, indexer in indexers.items()
        if feature_of(indexer) == "text"
    }
    if len(set(modes.values())) > 1:
        raise ConfigurationError(
            f"the word indexers are masked differently ({modes}), so the arguments would show "
            "through. Wrap each in relex_masked, with the same mode."
        )
    if is_blinded and "none" in modes.values():
        raise ConfigurationError("blinding needs each word indexer wrapped in relex_masked.")


def _other_entities(example: Example) -> Iterator[tuple[Span, Role]]:
    """Yield the span and role of each entity outside the arguments. It may repeat one's name."""
    arguments = {*example.head.indices, *example.tail.indices}
    tags = [
        None if at in arguments or tag == NO_ENTITY else tag
        for at, tag in enumerate(example.entity_tags or ())
    ]
    again = {
        example.text_of(example.tail).casefold(): "tail_again",
        example.text_of(example.head).casefold(): "head_again",
    }
    for span, tag in tag_runs(tags):
        yield span, Role(again.get(example.text_of(span).casefold(), "other"), tag)
