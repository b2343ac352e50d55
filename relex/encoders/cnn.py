"""Convolutions with max pooling."""

from typing import Any

import torch
from allennlp.modules import Seq2VecEncoder
from allennlp.nn import Activation
from torch.nn import functional

from relex.encoders.base import RelationEncoder, Structure


@Seq2VecEncoder.register("relex_cnn")
class Cnn(RelationEncoder):
    """Filters of several widths, max over time, then the activation (Nguyen and Grishman, 2015).

    Only windows inside the sentence count; a sentence narrower than a filter gives one window,
    filled up with zeros. Registered as "relex_cnn".
    """

    def __init__(
        self,
        input_dim: int,
        num_filters: int,
        widths: list[int],
        activation: Activation | None = None,
    ) -> None:
        super().__init__(input_dim, num_filters * len(widths))
        self._widths = widths
        self._activation = activation or torch.nn.ReLU()
        bounds = [(width * input_dim) ** -0.5 for width in widths]  # as torch's Conv1d
        self.filters = torch.nn.ParameterList(
            torch.empty(width, num_filters, input_dim).uniform_(-bound, bound)
            for width, bound in zip(widths, bounds, strict=True)
        )
        self.bias = torch.nn.Parameter(
            torch.cat([torch.empty(num_filters).uniform_(-bound, bound) for bound in bounds])
        )

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor, _: Structure) -> torch.Tensor:
        shortfall = max(0, max(self._widths) - tokens.shape[1])
        tokens = functional.pad(tokens * mask[..., None], (0, 0, 0, shortfall))
        lengths = mask.sum(dim=1)
        pooled = [_MaxOfWindows.apply(tokens, filters, lengths) for filters in self.filters]
        return self._activation(torch.cat(pooled, dim=1) + self.bias)


class _MaxOfWindows(torch.autograd.Function):
    """Convolution and max in one step, because only the winning windows have a gradient.

    The backward pass adds up those rows alone, where autograd would multiply mostly zeros.
    """

    @staticmethod
    def forward(
        context: Any, tokens: torch.Tensor, filters: torch.Tensor, lengths: torch.Tensor
    ) -> torch.Tensor:
        width, count, dim = filters.shape
        windows = tokens.shape[1] - width + 1
        # Shape: (batch, tokens, width, count)
        products = functional.linear(tokens, filters.view(-1, dim)).unflatten(2, (width, count))
        scores = products[:, :windows, 0].clone()
        for step in range(1, width):
            scores += products[:, step : step + windows, step]
        outside = torch.arange(windows, device=tokens.device) > (lengths[:, None] - width).clamp(0)
        best, starts = scores.masked_fill_(outside[..., None], -torch.inf).max(dim=1)
        context.save_for_backward(tokens, filters, starts)
        return best

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        tokens, filters, starts = context.saved_tensors
        (batch, length, dim), width = tokens.shape, len(filters)
        steps = torch.arange(width, device=tokens.device)[:, None, None]
        sentences = length * torch.arange(batch, device=tokens.device)
        # Shape: (width * count, batch). Which token each row of the filters met in each sentence.
        met = (starts.T + sentences + steps).reshape(-1, batch)
        weights = gradient.T.to(tokens.dtype).repeat(width, 1)
        for_filters = functional.embedding_bag(
            met, tokens.reshape(-1, dim), mode="sum", per_sample_weights=weights
        )
        order = met.flatten().argsort(stable=True)
        meetings = torch.bincount(met.flatten(), minlength=batch * length)
        for_tokens = functional.embedding_bag(
            order // batch,
            filters.view(-1, dim),
            offsets=meetings.cumsum(0) - meetings,
            mode="sum",
            per_sample_weights=weights.flatten()[order],
        )
        return for_tokens.view_as(tokens), for_filters.view_as(filters), None
