"""Times 200 epochs of GCN or GAT in PyTorch, each a training step and a validation pass.

    python -m benches.peers.torch_nodes WAY MODEL EDGES FEATURES LABELS SPLIT

`geometric` is PyTorch Geometric as its examples are written. `sparse` has sparse features, CSR
products with stored transposes, and fused Adam. `pruned` also leaves out, layer by layer, the nodes
that cannot reach the loss, as gnn does.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn import functional

EPOCHS = 200
# Dropout and learning rate.
RECIPES = {"gcn": (0.5, 0.01), "gat": (0.6, 0.005)}

# From the name of a part to the logits of its nodes, in training or not.
Forward = Callable[[str, bool], Tensor]


class Sparse:
    """A CSR pattern, its transpose, and the order that turns values of one into the other's."""

    def __init__(self, matrix: Any) -> None:  # noqa: ANN401
        matrix = sp.csr_array(matrix).sorted_indices()
        numbered = sp.csr_array(
            (np.arange(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape
        )
        turned = numbered.T.tocsr()
        self.shape, self.values = matrix.shape, torch.tensor(matrix.data, dtype=torch.float32)
        self.order = torch.tensor(turned.data)
        self.arrays = [
            [torch.tensor(array, dtype=torch.int32) for array in (form.indptr, form.indices)]
            for form in (matrix, turned)
        ]
        self.rows, self.columns = (torch.tensor(at).long() for at in matrix.tocoo().coords)

    def plain(self, values: Tensor) -> Tensor:
        return torch.sparse_csr_tensor(*self.arrays[0], values, self.shape)

    def turned(self, values: Tensor) -> Tensor:
        moved = values.index_select(0, self.order)
        return torch.sparse_csr_tensor(*self.arrays[1], moved, self.shape[::-1])


class Product(torch.autograd.Function):
    """Sparse times dense, without the transposing that PyTorch does in every backward pass."""

    @staticmethod
    def forward(context: Any, matrix: Sparse, values: Tensor, table: Tensor) -> Tensor:  # noqa: ANN401
        context.matrix = matrix
        context.save_for_backward(values, table)
        return matrix.plain(values) @ table

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor]:  # noqa: ANN401
        (values, table), matrix = context.saved_tensors, context.matrix
        gradient, for_values = gradient.contiguous(), None
        if context.needs_input_grad[1]:
            sampled = torch.sparse.sampled_addmm(matrix.plain(values), gradient, table.T, beta=0)
            for_values = sampled.values()
        return None, for_values, matrix.turned(values) @ gradient


def drop(table: Tensor, share: float) -> Tensor:
    """Quicker on a CPU than PyTorch's own dropout."""
    return table * torch.rand_like(table).ge_(share).div_(1 - share) if share else table


def glorot(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape)))


class View:
    """The features and each layer's edges for some nodes. A layer's targets come first in it."""

    def __init__(self, graph: Any, features: Any, nodes: Any, prunes: bool) -> None:  # noqa: ANN401
        self.outputs, order, sizes = len(nodes), nodes, [len(nodes)]
        for _ in range(2):
            reached = graph[order].indices if prunes else np.arange(graph.shape[0])
            order = np.concatenate([order, np.setdiff1d(reached, order)])
            sizes.append(len(order))
        sizes = sizes if prunes else [len(order)] * 3
        layers = [graph[order[: sizes[at]]][:, order[: sizes[at + 1]]] for at in (1, 0)]
        self.features, self.layers = Sparse(features[order]), [Sparse(one) for one in layers]
        # One block for each head, so that a single product serves all.
        self.blocks = [Sparse(sp.block_diag([layers[0]] * 8)), self.layers[1]]


def attend(view: View, layer: int, table: Tensor, a: Tensor, share: float) -> Tensor:
    edges, (heads, width, _) = view.layers[layer], a.shape
    table = table.view(-1, heads, width).transpose(0, 1).contiguous()
    targets, sources = (table @ a).unbind(2)
    scores = targets.index_select(1, edges.rows) + sources.index_select(1, edges.columns)
    powers = (functional.leaky_relu(scores, 0.2) - scores.detach().max()).exp()
    sums = powers.new_zeros(heads, edges.shape[0]).index_add_(1, edges.rows, powers)
    weights = drop(powers / sums.index_select(1, edges.rows), share).flatten()
    result = Product.apply(view.blocks[layer], weights, drop(table, share).view(-1, width))
    return result.view(heads, -1, width).transpose(0, 1).flatten(1)


def by_hand(model: str, views: dict[str, View], classes: int) -> tuple[list[Tensor], Forward]:
    width = 16 if model == "gcn" else 64
    first, second = glorot(views["train"].features.shape[1], width), glorot(width, classes)
    attention = [glorot(8, 8, 2), glorot(1, classes, 2)] if model == "gat" else []

    def forward(part: str, trains: bool) -> Tensor:
        view, share = views[part], RECIPES[model][0] * trains
        table = Product.apply(view.features, drop(view.features.values, share), first)
        for layer, edges in enumerate(view.layers):
            if layer:
                table = drop((functional.elu if attention else torch.relu)(table), share) @ second
            if attention:
                table = attend(view, layer, table, attention[layer], share)
            else:
                table = Product.apply(edges, edges.values, table)
        return table[: view.outputs]

    return [first, second, *attention], forward


def geometric(
    model: str, pairs: Tensor, features: Tensor, parts: dict[str, Any], classes: int
) -> tuple[list[Tensor], Forward]:
    from torch_geometric.nn import GATConv, GCNConv

    inputs, share = features.shape[1], RECIPES[model][0]
    if model == "gcn":
        layers = [GCNConv(inputs, 16, cached=True), GCNConv(16, classes, cached=True)]
    else:
        layers = [GATConv(inputs, 8, 8, dropout=share), GATConv(64, classes, dropout=share)]
    network, activation = nn.ModuleList(layers), torch.relu if model == "gcn" else functional.elu

    def forward(part: str, trains: bool) -> Tensor:
        network.train(trains)
        hidden = activation(layers[0](functional.dropout(features, share, trains), pairs))
        return layers[1](functional.dropout(hidden, share, trains), pairs)[parts[part]]

    return list(network.parameters()), forward


def main() -> None:
    warnings.filterwarnings("ignore", message="Sparse (CSR tensor support|invariant checks)")
    way, model, edges_file, features_file, labels_file, split_file = sys.argv[1:]
    features = sp.csr_array(scipy.io.mmread(features_file), dtype=np.float32)
    features = sp.diags_array(1 / np.maximum(features.sum(1), 1e-12)) @ features
    nodes, pairs = features.shape[0], np.loadtxt(edges_file, dtype=np.int64).T
    pairs, labels = np.hstack([pairs, pairs[::-1]]), torch.zeros(nodes, dtype=torch.int64)
    labelled = torch.tensor(np.loadtxt(labels_file, dtype=np.int64))
    labels[labelled[:, 0]] = labelled[:, 1]
    split, classes = np.loadtxt(split_file, dtype=str), int(labels.max()) + 1
    parts = {name: split[split[:, 1] == name, 0].astype(int) for name in ("train", "val", "test")}

    torch.manual_seed(0)
    if way == "geometric":
        dense = torch.tensor(features.toarray(), dtype=torch.float32)
        weights, forward = geometric(model, torch.tensor(pairs), dense, parts, classes)
    else:
        graph = sp.csr_array((np.ones(pairs.shape[1]), pairs), (nodes, nodes)) + sp.eye_array(nodes)
        roots = sp.diags_array(graph.sum(1) ** -0.5)
        graph = (roots @ graph @ roots).tocsr()
        views = {name: View(graph, features, at, way == "pruned") for name, at in parts.items()}
        weights, forward = by_hand(model, views, classes)
    truth = {name: labels[at] for name, at in parts.items()}
    adam = torch.optim.Adam(weights, RECIPES[model][1], weight_decay=5e-4, fused=way != "geometric")

    least, best, started = float("inf"), [], time.perf_counter()
    for _ in range(EPOCHS):
        adam.zero_grad()
        functional.cross_entropy(forward("train", True), truth["train"]).backward()
        adam.step()
        with torch.no_grad():
            loss = functional.cross_entropy(forward("val", False), truth["val"]).item()
            if loss < least:
                least, best = loss, [weight.clone() for weight in weights]
    seconds = time.perf_counter() - started
    with torch.no_grad():
        for weight, kept in zip(weights, best, strict=True):
            weight.copy_(kept)
        accuracy = (forward("test", False).argmax(1) == truth["test"]).float().mean().item()
    print(json.dumps({"seconds": seconds, "accuracy": accuracy}))


if __name__ == "__main__":
    main()
