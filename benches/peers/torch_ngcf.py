"""Times one NGCF training step with BPR in PyTorch, with CSR products both ways and fused Adam.

    python -m benches.peers.torch_ngcf TRAIN

As in gnn, the last layer's weights and every normalisation see only the batch's rows.
"""

import json
import sys
import warnings
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from benches.peers.lists import read_lists
from benches.peers.timing import time_rounds
from benches.peers.torch_nodes import drop, glorot
from benches.peers.torch_step import coordinates, csr_tensor, normalised_adjacency

LAYERS, DIM, BATCH, DROPOUT, L2 = 3, 64, 1024, 0.1, 1e-5


class Symmetric(torch.autograd.Function):
    """A product that is its own adjoint."""

    @staticmethod
    def forward(context: torch.autograd.Function, adjacency: Tensor, table: Tensor) -> Tensor:
        context.adjacency = adjacency
        return adjacency @ table

    @staticmethod
    def backward(context: torch.autograd.Function, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.adjacency @ gradient


def main() -> None:
    warnings.filterwarnings("ignore", message="Sparse (CSR tensor support|invariant checks)")
    seen = read_lists(Path(sys.argv[1]))
    adjacency = csr_tensor(normalised_adjacency(seen))
    (users, items), edges = seen.shape, coordinates(seen)
    table, weights = glorot(users + items, DIM), [glorot(DIM, DIM) for _ in range(2 * LAYERS)]
    adam = torch.optim.Adam([table, *weights], lr=1e-4, fused=True)
    edges[1] += users

    def step() -> None:
        pairs = edges[:, torch.randint(seen.nnz, (BATCH,))]
        nodes = torch.cat((pairs.flatten(), torch.randint(users, users + items, (BATCH,))))
        layer, parts = table, [table.index_select(0, nodes)]
        for depth in range(LAYERS):
            heard, is_last = Symmetric.apply(adjacency, layer), depth == LAYERS - 1
            if is_last:
                heard, layer = heard.index_select(0, nodes), layer.index_select(0, nodes)
            first, second = weights[2 * depth : 2 * depth + 2]
            messages = ((heard + layer) @ first).addmm_(heard * layer, second)
            layer = drop(functional.leaky_relu_(messages, 0.2), DROPOUT)
            parts.append(functional.normalize(layer if is_last else layer.index_select(0, nodes)))
        user, liked, other = torch.cat(parts, 1).view(3, BATCH, -1)
        ranking = -functional.logsigmoid(torch.linalg.vecdot(user, liked - other)).mean()
        (ranking + parts[0].square().sum() * (L2 / 2 / BATCH)).backward()
        adam.step()
        adam.zero_grad()

    print(json.dumps(time_rounds(step, 3, 15)))


if __name__ == "__main__":
    main()
