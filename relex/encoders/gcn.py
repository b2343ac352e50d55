"""A graph convolution over the pruned dependency tree."""

import torch
from allennlp.modules import Seq2VecEncoder
from torch.nn import functional

from relex.encoders.base import RelationEncoder, Structure, masked_max
from relex.errors import RelexError


@Seq2VecEncoder.register("relex_gcn")
class Gcn(RelationEncoder):
    """Zhang et al. (2018): undirected edges and self loops, normalised by degree.

    `prune` keeps the tree that joins the arguments and what hangs within that many edges below it;
    null keeps everything. The output joins the max over the kept tokens, over the head and over
    the tail. The roots of a parse with several are neighbours. Registered as "relex_gcn".
    """

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        num_layers: int = 2,
        prune: int | None = None,
        dropout: float = 0.5,
    ) -> None:
        super().__init__(input_dim, 3 * hidden_dim)
        if prune is not None and prune < 0:
            raise RelexError("prune must be 0 or more, or null for the whole tree.")
        widths = [input_dim] + [hidden_dim] * (num_layers - 1)
        self.layers = torch.nn.ModuleList(torch.nn.Linear(width, hidden_dim) for width in widths)
        self._prune = prune
        self._dropout = torch.nn.Dropout(dropout)

    def forward(
        self, tokens: torch.Tensor, mask: torch.Tensor, structure: Structure
    ) -> torch.Tensor:
        if (structure.governors < 0).any():
            raise RelexError(
                "the GCN needs dependency trees: prepare the corpus with --annotate or --conllu."
            )
        kept = mask if self._prune is None else kept_tokens(structure, self._prune) & mask
        # Shape: (batch, tokens, tokens)
        edges = _edges(structure.governors, kept).to(tokens.dtype)
        edges = edges / edges.sum(dim=2, keepdim=True).clamp(min=1)
        states = tokens
        for number, layer in enumerate(self.layers):
            inputs = self._dropout(states[kept]) if number else states[kept]
            messages = layer(inputs)  # of the kept tokens only: most are pruned
            spread = messages.new_zeros(*kept.shape, messages.shape[1]).index_put((kept,), messages)
            states = torch.relu(edges @ spread)
        pools = (kept, structure.head_mask, structure.tail_mask)
        return torch.cat([masked_max(states, pool) for pool in pools], dim=1)


def kept_tokens(structure: Structure, distance: int) -> torch.Tensor:
    # Node 0 is the virtual root, and its own parent.
    parents = functional.pad(structure.governors, (1, 0))
    arguments = functional.pad(structure.head_mask | structure.tail_mask, (1, 0)).long()
    # Every argument token climbs to the root; `below` counts how many pass each node.
    below, climbing = arguments.clone(), arguments
    while climbing.any():
        climbing = torch.zeros_like(below).scatter_add_(1, parents, climbing)
        climbing[:, 0] = 0
        below += climbing
    total = arguments.sum(dim=1, keepdim=True)
    # A node with a child that all of them pass lies above their lowest common ancestor.
    above = torch.zeros_like(below).scatter_add_(1, parents, (below == total).long()) > 0
    kept = (below > 0) & ~above
    kept[:, 0] = ~above[:, 0]
    for _ in range(min(distance, parents.shape[1])):
        kept = kept | kept.gather(1, parents)
    return kept[:, 1:]


def _edges(governors: torch.Tensor, kept: torch.Tensor) -> torch.Tensor:
    positions = torch.arange(governors.shape[1], device=governors.device)
    upward = governors[:, :, None] == positions + 1
    roots = governors == 0
    edges = (
        upward
        | upward.mT
        | (roots[:, :, None] & roots[:, None])
        | (positions[:, None] == positions)
    )
    return edges & kept[:, :, None] & kept[:, None]
