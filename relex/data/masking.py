"""Entity masking, as an indexer, so that training, `predict` and `probe` cannot disagree."""

from collections.abc import Callable
from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import Token, TokenIndexer, Vocabulary
from allennlp.data.token_indexers import SingleIdTokenIndexer
from allennlp.data.vocabulary import DEFAULT_OOV_TOKEN

from relex.compat.internals import feature_name
from relex.data.tokens import ArgumentToken, Role, warn_of_unseen
from relex.data.type_indexer import MASKED_TYPES, TypeIndexer
from relex.errors import RelexError

_DESCRIPTIONS: dict[str, Callable[[Role], str]] = {
    "type+role": lambda role: f"{role.name}:{role.type}",
    "type": lambda role: f"{role.type}",
    "role": lambda role: role.name,
    "unknown": lambda role: "",
}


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
    """The attribute of a token that `indexer` reads."""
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
