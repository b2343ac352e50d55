"""All the pairs of a sentence in one pass of a transformer (Zhong and Chen, 2021).

Each pair's four markers follow the text, and borrow the positions of their arguments' first and
last pieces. The text does not see them, and a pair sees only the text and itself.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from relex.huggingface.feeding import accepted, embed_pieces

MARKERS = 4
# Past this, attention among the markers costs more than reading the text again.
PAIRS_IN_A_PACK = 64
_PIECES_IN_A_PASS = 4096
# On a CPU, a pass of its own costs about as much as this many pieces of padding.
_PADDING_WORTH_A_PASS = 48
# Training keeps the states of this many pieces. One long list of entities can have ten times more.
_PIECES_KEPT_FOR_GRADIENTS = 2048


def packs_of(texts: Sequence[Hashable]) -> list[list[int]]:
    """Group the rows that have the same text, into packs of at most `PAIRS_IN_A_PACK`."""
    rows_of: dict[Hashable, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        rows_of[text].append(row)
    return [
        rows[start : start + PAIRS_IN_A_PACK]
        for rows in rows_of.values()
        for start in range(0, len(rows), PAIRS_IN_A_PACK)
    ]


class Pack(NamedTuple):
    """A text's pieces, then its pairs' markers. `rows` are those pairs in their batch.

    Its tensors stay on the CPU, since many small steps are slow on a GPU.
    """

    rows: list[int]
    ids: torch.Tensor
    positions: torch.Tensor
    # For each piece, 0 in the text, and then the number of its pair from 1.
    owners: torch.Tensor

    @property
    def text_length(self) -> int:
        return len(self.ids) - MARKERS * len(self.rows)

    @property
    def text(self) -> tuple[int, ...]:
        return tuple(self.ids[: self.text_length].tolist())


def pack(
    piece_ids: torch.Tensor,
    piece_mask: torch.Tensor,
    marker_ids: torch.Tensor,
    marker_positions: torch.Tensor,
) -> list[Pack]:
    """Pack the pairs of a batch that have the same text.

    The piece tensors have the shape (pairs, pieces), and the marker tensors (pairs, markers).
    """
    piece_ids, marker_ids, positions = piece_ids.cpu(), marker_ids.cpu(), marker_positions.cpu()
    ids, lengths = piece_ids.numpy(), piece_mask.sum(dim=1).tolist()
    packs = []
    for rows in packs_of([row[:size].tobytes() for row, size in zip(ids, lengths, strict=True)]):
        text = piece_ids[rows[0], : lengths[rows[0]]]
        places = torch.arange(len(text))
        pairs = torch.arange(1, len(rows) + 1).repeat_interleave(MARKERS)
        packs.append(
            Pack(
                rows,
                torch.cat([text, marker_ids[rows].flatten()]),
                torch.cat([places, positions[rows].flatten()]),
                torch.cat([torch.zeros_like(text), pairs]),
            )
        )
    return packs


def passes(packs: Sequence[Pack], device: torch.device) -> Iterator[list[Pack]]:
    """Yield groups of packs so alike in length that it is faster to pad and run them together."""
    group: list[Pack] = []
    for each in sorted(packs, key=lambda each: len(each.ids)):
        if group:
            padding = len(group) * (len(each.ids) - len(group[-1].ids))
            size = (len(group) + 1) * len(each.ids)
            is_wasteful = device.type == "cpu" and padding > _PADDING_WORTH_A_PASS
            if is_wasteful or size > _PIECES_IN_A_PASS:
                yield group
                group = []
        group.append(each)
    if group:
        yield group


def visibility(owners: torch.Tensor) -> torch.Tensor:
    """Return which piece may attend to which, of shape (packs, attending, attended).

    `owners` has the shape (packs, pieces), with -1 for padding.
    """
    seen = owners[:, None, :]
    return (seen == 0) | (seen == owners[:, :, None])


def states_under(
    model: Any, inputs: torch.Tensor, is_visible: torch.Tensor, positions: torch.Tensor
) -> tuple[torch.Tensor, ...]:
    """Return each layer's states under this mask. `inputs` are the pieces' own embeddings."""
    # Every kind of attention in transformers takes a mask that is added to its scores.
    mask = inputs.new_zeros(is_visible.shape).masked_fill(
        ~is_visible, torch.finfo(inputs.dtype).min
    )
    given = {
        "inputs_embeds": inputs,
        "attention_mask": mask[:, None],
        "position_ids": positions,
        "token_type_ids": torch.zeros_like(positions),
    }
    return model(**accepted(model, given), output_hidden_states=True).hidden_states


class PackedReader(NamedTuple):
    """Runs packs through a transformer, whose own positions count from `first_position`."""

    model: Any
    symbols: torch.Tensor
    first_position: int
    # In training, this may hide some of a pack's ids.
    noise: Callable[[Pack], torch.Tensor] = lambda pack: pack.ids

    def read(
        self, packs: Sequence[Pack], layers: Sequence[int]
    ) -> tuple[torch.Tensor, list[tuple[Pack, torch.Tensor]]]:
        """Return the pairs' vectors in the order of their rows, and each pack's text's states."""
        rows: list[int] = []
        vectors, texts = [], []
        for group, states in self._passes(packs):
            # Shape: (packs, pieces, layers, width)
            chosen = torch.stack([states[at].float() for at in layers], dim=2)
            for each, own in zip(group, chosen.unbind(), strict=True):
                # Shape: (pairs, markers, layers, width). The first and the third marker open.
                shape = (len(each.rows), MARKERS)
                markers = own[each.text_length : len(each.ids)].unflatten(0, shape)
                vectors.append(torch.cat([markers[:, 0], markers[:, 2]], dim=2))
                texts.append((each, own[: each.text_length]))
                rows += each.rows
        return torch.cat(vectors)[torch.tensor(rows, dtype=torch.long).argsort()], texts

    def pairs_and_texts(
        self, packs: Sequence[Pack], texts: Sequence[torch.Tensor]
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """Return the pairs' vectors, and the top states of `texts`, which are pieces' ids.

        A text does not see its markers, so one that has pairs needs no pass of its own.
        """
        keys = [tuple(text.tolist()) for text in texts]
        known = {each.text for each in packs}
        others = (
            text for key, text in dict(zip(keys, texts, strict=True)).items() if key not in known
        )
        alone = [_without_pairs(text) for text in others]
        vectors, states = self.read([*packs, *alone], [-1])
        of_text = {each.text: own for each, own in states}
        return vectors[:, 0], [of_text[key][:, 0] for key in keys]

    def _passes(self, packs: Sequence[Pack]) -> Iterator[tuple[list[Pack], Sequence[torch.Tensor]]]:
        device = self.symbols.device
        size = sum(len(each.ids) for each in packs)
        if torch.is_grad_enabled() and size > _PIECES_KEPT_FOR_GRADIENTS:
            # The gradients are the same, but each pack is read again when they are computed.
            groups = [[each] for each in packs]
            run: Callable[..., Any] = partial(checkpoint, states_under, use_reentrant=False)
        else:
            groups, run = list(passes(packs, device)), states_under
        # One lookup for all passes, since each lookup's gradient is as large as the whole table.
        ids = [pad_sequence([*map(self.noise, group)], batch_first=True) for group in groups]
        embedded = embed_pieces(
            self.model, self.symbols, torch.cat([each.flatten() for each in ids]).to(device)
        )
        for group, part in zip(groups, embedded.split([each.numel() for each in ids]), strict=True):
            positions = pad_sequence([each.positions for each in group], batch_first=True)
            owners = pad_sequence([each.owners for each in group], True, padding_value=-1)
            inputs, places = part.unflatten(0, positions.shape), positions + self.first_position
            is_visible = visibility(owners.to(device))
            yield group, run(self.model, inputs, is_visible, places.to(device))


def _without_pairs(ids: torch.Tensor) -> Pack:
    return Pack([], ids, torch.arange(len(ids)), torch.zeros_like(ids))
