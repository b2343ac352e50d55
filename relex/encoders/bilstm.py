"""A bidirectional LSTM with max pooling."""

import torch
from allennlp.modules import Seq2VecEncoder

from relex.encoders.base import RelationEncoder, Structure, masked_max


@Seq2VecEncoder.register("relex_bilstm")
class BiLstm(RelationEncoder):
    """Stacked layers of `hidden_dim` a direction, then max over time (Zhang and Wang, 2015).

    Each direction runs on padded input with the padding last, which it cannot look back at. That
    equals a packed LSTM, and lets a CPU use its fused kernel. Registered as "relex_bilstm".
    """

    def __init__(
        self, input_dim: int, hidden_dim: int, num_layers: int = 2, dropout: float = 0.5
    ) -> None:
        super().__init__(input_dim, 2 * hidden_dim)
        widths = [input_dim] + [2 * hidden_dim] * (num_layers - 1)
        self.forwards, self.backwards = (
            torch.nn.ModuleList(torch.nn.LSTM(w, hidden_dim, batch_first=True) for w in widths)
            for _ in range(2)
        )
        self._dropout = torch.nn.Dropout(dropout)

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor, _: Structure) -> torch.Tensor:
        rows = torch.arange(len(tokens), device=mask.device)[:, None]
        positions = torch.arange(tokens.shape[1], device=mask.device)
        lengths = mask.sum(dim=1)
        mirror = torch.where(mask, lengths[:, None] - 1 - positions, positions)
        flat_mirror = (rows * tokens.shape[1] + mirror).flatten()

        def mirrored(states: torch.Tensor) -> torch.Tensor:
            return states.flatten(0, 1).index_select(0, flat_mirror).view(states.shape)

        states = tokens
        for layer, (ahead, back) in enumerate(zip(self.forwards, self.backwards, strict=True)):
            states = self._dropout(states) if layer else states
            backward = mirrored(_states(back, mirrored(states), lengths))
            states = torch.cat([_states(ahead, states, lengths), backward], dim=2)
        return masked_max(states, mask)


def _states(lstm: torch.nn.Module, inputs: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """Run one direction. Only the longest quarter runs to the end, which saves most padding."""
    cut = int(lengths.sort().values[len(lengths) * 3 // 4])
    early, (hidden, cell) = lstm(inputs[:, :cut])
    late = early.new_zeros(len(inputs), inputs.shape[1] - cut, early.shape[2])
    if (longer := lengths > cut).any():
        late[longer] = lstm(inputs[longer, cut:], (hidden[:, longer], cell[:, longer]))[0]
    return torch.cat([early, late], dim=1)
