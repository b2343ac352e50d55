"""One vector from a transformer's layer, the same for a base model and a fine-tuned one."""

from collections.abc import Sequence

import numpy as np
import torch

from probing.results.records import Layer


def pool_layers(
    states: Sequence[torch.Tensor],
    layers: Sequence[int],
    piece_words: torch.Tensor,
    head_mask: torch.Tensor,
    tail_mask: torch.Tensor,
) -> dict[Layer, np.ndarray]:
    """The mean states of the head's, the tail's and all words' pieces, joined.

    `piece_words` counts words from 1, with 0 for padding, special tokens and markers.
    """
    is_word, words = piece_words > 0, (piece_words - 1).clamp(min=0)
    # Shape: (batch, 3, pieces)
    pools = torch.stack([head_mask.gather(1, words), tail_mask.gather(1, words), is_word], dim=1)
    weights = (pools & is_word[:, None]).float()
    weights /= weights.sum(dim=2, keepdim=True)
    return {layer: (weights @ states[layer]).flatten(1).cpu().numpy() for layer in layers}
