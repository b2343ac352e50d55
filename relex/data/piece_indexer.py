"""Word pieces for the transformer embedders."""

from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import Token, TokenIndexer

from relex.data.role_tokens import ROLES, ArgumentToken, Role, find_argument, warn_of_unseen
from relex.data.vocabulary import KEEPS_SPACING, RelationVocabulary
from relex.huggingface.pieces import NO_WORD, UNSEEN, MarkerIds, marker_ids, marker_names
from relex.text.spacing import unwrapped

SYMBOLS = "symbols"


@TokenIndexer.register("relex_pieces")
class PieceIndexer(TokenIndexer):
    """Splits words with the tokenizer of the embedder that has the same `namespace`.

    A mask or a marker is one piece of its own, with the negative of its index in the vocabulary's
    "symbols" as its id. With `markers`, each argument stands between two of them, which name its
    role and, if it has one, its type. With `packed`, the markers stay out of the text, and come
    with the positions that they borrow. Registered as "relex_pieces".
    """

    def __init__(self, markers: bool = False, namespace: str = "pieces", packed: bool = False):
        super().__init__()
        self.markers, self.packed = markers or packed, packed
        self._namespace = namespace

    def count_vocab_items(self, token: Token, counter: dict[str, dict[str, int]]) -> None:
        if isinstance(token, ArgumentToken):
            if token.is_symbol:
                counter[SYMBOLS][token.text] += 1
            for role in (each for each in token.roles if self.markers and each.name in ROLES):
                for name in (*marker_names(*role), *marker_names(role.name, UNSEEN)):
                    counter[SYMBOLS][name] += 1

    def tokens_to_indices(
        self, tokens: list[Token], vocabulary: RelationVocabulary
    ) -> dict[str, Any]:
        splitter = getattr(vocabulary, "splitters", {}).get(self._namespace)
        if splitter is None:
            raise ConfigurationError("relex_pieces needs one of relex's transformer embedders.")
        (head, head_role), (tail, tail_role) = (find_argument(tokens, name) for name in ROLES)
        words = [
            -vocabulary.get_token_index(token.text, SYMBOLS)
            if getattr(token, "is_symbol", False)
            else token.text
            for token in tokens
        ]
        example, markers = tokens[head.start].example, None
        if self.markers:
            markers = tuple(_markers(r, vocabulary, example.id) for r in (head_role, tail_role))
        # A frozen encoder gives a vector for each word, so there each needs pieces of its own.
        keeps_spacing = self.markers and vocabulary.facts.get(KEEPS_SPACING)
        gaps = unwrapped(example.spacing.gaps) if keeps_spacing and example.spacing else None
        pieces = splitter.split(
            words, (head, tail), example.id, None if self.packed else markers, gaps
        )
        # Counted from 1, so that 0 is padding, or a word outside the transformer's window.
        first_pieces = [0] * len(tokens)
        for position, word in reversed(list(enumerate(pieces.words, start=1))):
            if word != NO_WORD:
                first_pieces[word] = position
        indexed = {
            "piece_ids": pieces.ids,
            "piece_mask": [True] * len(pieces.ids),
            "first_pieces": first_pieces,
        }
        if markers and self.packed:
            ids, edges = pieces.packed_markers(markers, (head, tail))
            return indexed | {"marker_ids": ids, "marker_positions": edges}
        return indexed | ({"markers": pieces.markers} if self.markers else {})


def has_typed_markers(vocabulary: RelationVocabulary) -> bool:
    if SYMBOLS not in vocabulary.get_namespaces():
        return False
    names = vocabulary.get_token_to_index_vocabulary(SYMBOLS)
    untyped = {name for kind in (None, UNSEEN) for name in marker_names("head", kind)}
    return any(n.startswith("@@head:") and n.endswith(":start@@") for n in names.keys() - untyped)


def _markers(role: Role, vocabulary: RelationVocabulary, example_id: str) -> MarkerIds:
    known = vocabulary.get_token_to_index_vocabulary(SYMBOLS)
    ids, is_unseen = marker_ids(role.name, role.type, known, example_id)
    if is_unseen:
        warn_of_unseen(role)
    return ids
