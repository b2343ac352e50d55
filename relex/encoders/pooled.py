"""Any Seq2Seq encoder, pooled into one vector."""

from collections.abc import Callable

import torch
from allennlp.common.checks import ConfigurationError, check_dimensions_match
from allennlp.modules import Seq2SeqEncoder, Seq2VecEncoder

from relex.encoders.base import RelationEncoder, Structure, masked_max
from relex.encoders.self_attention import is_stacked_self_attention, last_states

_POOLINGS: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "max": masked_max,
    "mean": lambda states, mask: (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True),
    "last": lambda states, mask: states[torch.arange(len(states)), mask.sum(1) - 1],
}


@Seq2VecEncoder.register("relex_pooled")
class Pooled(RelationEncoder):
    """The "max", "mean" or "last" of the real tokens' states. Registered as "relex_pooled".

    The study's self-attention is this, with "last", over allennlp-models' "stacked_self_attention".
    """

    def __init__(self, input_dim: int, encoder: Seq2SeqEncoder, pooling: str = "max") -> None:
        super().__init__(input_dim, encoder.get_output_dim())
        check_dimensions_match(input_dim, encoder.get_input_dim(), "input", "encoder input")
        if pooling not in _POOLINGS:
            raise ConfigurationError(f"no pooling {pooling!r}. Choose from {', '.join(_POOLINGS)}.")
        self.encoder = encoder
        self._pooling = pooling

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor, _: Structure) -> torch.Tensor:
        if self._pooling == "last" and is_stacked_self_attention(self.encoder):
            return last_states(self.encoder, tokens, mask)
        return _POOLINGS[self._pooling](self.encoder(tokens, mask), mask)
