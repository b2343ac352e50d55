"""The bag of embeddings."""

import torch
from allennlp.modules import Seq2VecEncoder

from relex.encoders.base import RelationEncoder, Structure


@Seq2VecEncoder.register("relex_boe")
class BagOfEmbeddings(RelationEncoder):
    """The sum of the token inputs, offsets included. Registered as "relex_boe"."""

    def __init__(self, input_dim: int) -> None:
        super().__init__(input_dim, input_dim)

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor, _: Structure) -> torch.Tensor:
        # In double precision: a long sum would round differently with more padding.
        inputs = tokens * mask[..., None]
        if inputs.device.type == "mps":  # Apple's GPU has no such type
            inputs = inputs.cpu()
        return inputs.sum(dim=1, dtype=torch.float64).to(tokens.dtype).to(tokens.device)
