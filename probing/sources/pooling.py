"""One vector from a transformer's layer, the same for a base model and a fine-tuned one."""

from collections.abc import Sequence

import numpy as np
import torch

from probing.results.records import Layer
from relex.corpus import Span


def pool_layers(
    states: Sequence[torch.Tensor],
    layers: Sequence[int],
    piece_words: torch.Tensor,
    head_mask: torch.Tensor,
    tail_mask: torch.Tensor,
    owners: Sequence[int] | None = None,
) -> dict[Layer, np.ndarray]:
    """The mean states of the head's, the tail's and all words' pieces, joined.

    `piece_words` counts words from 1, with 0 for padding, special tokens and markers. Where
    examples share a sentence, `owners` gives each one's row of the states.
    """
    is_word, words = piece_words > 0, (piece_words - 1).clamp(min=0)
    # Shape: (batch, 3, pieces)
    pools = torch.stack([head_mask.gather(1, words), tail_mask.gather(1, words), is_word], dim=1)
    weights = (pools & is_word[:, None]).float()
    weights = (weights / weights.sum(dim=2, keepdim=True).clamp(min=1)).to(states[0].device)
    rows = slice(None) if owners is None or len(owners) == len(states[0]) else list(owners)
    return {at: (weights @ states[at][rows].float()).flatten(1).cpu().numpy() for at in layers}


def span_masks(
    arguments: Sequence[tuple[Span, Span]], piece_words: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The heads' and the tails' words, each as (batch, words)."""
    ends, words = torch.tensor(arguments), torch.arange(int(piece_words.max()) + 1)
    masks = (ends[..., :1] <= words) & (words < ends[..., 1:])
    return masks[:, 0], masks[:, 1]
