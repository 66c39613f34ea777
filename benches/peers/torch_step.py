"""Times one exact LightGCN training step with the BPR loss in PyTorch.

csr: tuned, with CSR products in both directions and fused Adam.
coo: torch.sparse.mm on a COO matrix and plain Adam, as in the LightGCN authors' code.
pyg: PyTorch Geometric's LightGCN on an edge list, as in its examples.
"""

import argparse
import json
import math
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from benches.peers.lists import read_lists
from benches.peers.timing import time_rounds

LAYERS = 3
DIM = 64
BATCH = 2048
LEARNING_RATE = 1e-3
L2 = 1e-4

# Untimed and timed steps. The slow ways take seconds a step, so they get few.
ROUNDS = {"csr": (3, 30), "coo": (2, 5), "pyg": (1, 3)}

# The trainable table, and a function that gives every node's mean over the layers.
Model = tuple[Tensor, Callable[[], Tensor]]


def normalised_adjacency(seen: sparse.csr_matrix) -> sparse.csr_matrix:
    """D^-1/2 A D^-1/2, with the users' nodes before the items'."""
    graph = sparse.block_array([[None, seen], [seen.T, None]], format="csr")
    degrees = np.diff(graph.indptr)
    products = np.repeat(degrees, degrees).astype(np.float64) * degrees[graph.indices]
    graph.data = (products**-0.5).astype(np.float32)
    graph.sort_indices()
    return graph


def layer_mean(adjacency: Tensor, table: Tensor) -> Tensor:
    """Horner's rule, which folds each layer's sum and scaling into its product."""
    weight = 1 / (LAYERS + 1)
    total = table
    for layer in range(LAYERS):
        scale = weight if layer == LAYERS - 1 else 1
        total = torch.addmm(table, adjacency, total, beta=scale, alpha=scale)
    return total


class Propagation(torch.autograd.Function):
    """The layer mean is its own adjoint, which spares autograd a sparse transpose."""

    @staticmethod
    def forward(ctx: torch.autograd.Function, adjacency: Tensor, table: Tensor) -> Tensor:
        ctx.adjacency = adjacency
        return layer_mean(adjacency, table)

    @staticmethod
    def backward(ctx: torch.autograd.Function, gradient: Tensor) -> tuple[None, Tensor]:
        return None, layer_mean(ctx.adjacency, gradient)


def random_table(nodes: int) -> Tensor:
    return torch.normal(0, 0.1, (nodes, DIM)).requires_grad_()


def csr_tensor(graph: sparse.csr_matrix) -> Tensor:
    # MKL takes 32-bit indices, and would be handed a converted copy of wider ones each time.
    starts, columns = (torch.tensor(a, dtype=torch.int32) for a in (graph.indptr, graph.indices))
    return torch.sparse_csr_tensor(starts, columns, torch.tensor(graph.data), graph.shape)


def csr_model(graph: sparse.csr_matrix) -> Model:
    adjacency, table = csr_tensor(graph), random_table(graph.shape[0])
    return table, lambda: Propagation.apply(adjacency, table)


def coordinates(matrix: sparse.csr_matrix) -> Tensor:
    """The rows and the columns of the entries, in the order of `matrix.data`."""
    return torch.tensor(np.stack(matrix.tocoo().coords), dtype=torch.int64)


def coo_model(graph: sparse.csr_matrix) -> Model:
    values = torch.tensor(graph.data)
    adjacency = torch.sparse_coo_tensor(coordinates(graph), values, graph.shape).coalesce()
    table = random_table(graph.shape[0])

    def propagate() -> Tensor:
        layers = [table]
        for _ in range(LAYERS):
            layers.append(torch.sparse.mm(adjacency, layers[-1]))
        return sum(layers[1:], start=table) / len(layers)

    return table, propagate


def pyg_model(graph: sparse.csr_matrix) -> Model:
    # Imported here because it takes seconds, and the other ways work without it.
    from torch_geometric.nn.models import LightGCN

    network = LightGCN(num_nodes=graph.shape[0], embedding_dim=DIM, num_layers=LAYERS)
    edge_index = coordinates(graph)
    return network.embedding.weight, lambda: network.get_embedding(edge_index)


MODELS = {"csr": csr_model, "coo": coo_model, "pyg": pyg_model}


def make_step(seen: sparse.csr_matrix, way: str) -> Callable[[], None]:
    """A step: sample, propagate, take the gradient, update."""
    users, items = seen.shape
    table, propagate = MODELS[way](normalised_adjacency(seen))
    optimiser = torch.optim.Adam([table], lr=LEARNING_RATE, fused=way == "csr" or None)
    edges = coordinates(seen)
    edges[1] += users

    def step() -> None:
        positives = edges[:, torch.randint(seen.nnz, (BATCH,))]
        negatives = torch.randint(users, users + items, (BATCH,))
        nodes = torch.cat((positives.flatten(), negatives))
        user, liked, other = propagate().index_select(0, nodes).view(3, BATCH, DIM)
        ranking = -torch.nn.functional.logsigmoid(torch.linalg.vecdot(user, liked - other)).mean()
        penalty = table.index_select(0, nodes).square().sum() * (L2 / 2 / BATCH)
        (ranking + penalty).backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("way", choices=MODELS)
    args = parser.parse_args()

    warnings.filterwarnings("ignore", message="Sparse (CSR tensor support|invariant checks)")
    torch.manual_seed(0)
    seen = read_lists(args.train)
    times = time_rounds(make_step(seen, args.way), *ROUNDS[args.way])
    print(json.dumps(times | {"steps_per_epoch": math.ceil(seen.nnz / BATCH)}))


if __name__ == "__main__":
    main()
