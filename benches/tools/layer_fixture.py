"""Writes PyTorch Geometric's outputs and gradients on a small graph, for the conformance suite.

    python -m benches.tools.layer_fixture > crates/gnn-models/tests/conformance/geometric.jsonl

Each line is a case. Its weights and their gradients are in the order and layout of gnn's layer.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric import nn as geometric
from torch_geometric.utils import add_self_loops

NODES, INPUTS, OUTPUTS = 7, 4, 3
# Node 0 is a hub and node 6 has no edge. With directions, node 4 hears nobody.
ENDS = [[0, 1], [0, 2], [3, 0], [4, 0], [1, 2], [2, 3], [4, 5]]
WEIGHTS = [1.0, 2.0, 0.5, 1.0, 3.0, 0.25, 1.5]

# A weight of the peer, and what turns it into gnn's.
Weight = tuple[Tensor, Callable[[Tensor], Tensor]]
Case = tuple[str, Callable[[Tensor], Tensor], list[Weight]]


def same(weight: Tensor) -> Weight:
    return weight, lambda values: values


def turned(weight: Tensor) -> Weight:
    return weight, lambda values: values.T


def linear(layer: Any) -> list[Weight]:  # noqa: ANN401
    return [turned(layer.weight), same(layer.bias)]


def gcn(name: str, edges: Tensor, weights: Tensor | None) -> Case:
    plain = {"normalize": False, "aggr": name} if name != "symmetric" else {}
    layer = geometric.GCNConv(INPUTS, OUTPUTS, **plain)
    if plain:
        edges, weights = add_self_loops(edges, weights, num_nodes=NODES)
    own = [turned(layer.lin.weight), same(layer.bias)]
    return f"gcn {name}", lambda x: layer(x, edges, weights), own


def gat(name: str, heads: int, edges: Tensor) -> Case:
    layer = geometric.GATConv(INPUTS, OUTPUTS, heads, concat=name != "averaging")
    own: list[Weight] = [
        (layer.lin.weight, lambda values: values.view(heads, OUTPUTS, INPUTS).permute(2, 1, 0)),
        (layer.att_dst, lambda values: values[0].T),
        (layer.att_src, lambda values: values[0].T),
        same(layer.bias),
    ]

    def attention(x: Tensor) -> Tensor:
        (sources, targets), weights = layer(x, edges, return_attention_weights=True)[1]
        return weights[(targets * NODES + sources).argsort()]

    return (
        f"gat {name} {heads}",
        attention if name == "attention" else lambda x: layer(x, edges),
        own,
    )


def unweighted(edges: Tensor) -> Iterator[Case]:
    yield from (gcn(name, edges, None) for name in ("symmetric", "mean", "sum"))
    yield from (gat("concatenating", heads, edges) for heads in (1, 8))
    yield from (gat(name, 3, edges) for name in ("averaging", "attention"))
    sage = geometric.SAGEConv(INPUTS, OUTPUTS)
    yield "sage", lambda x: sage(x, edges), [turned(sage.lin_r.weight), *linear(sage.lin_l)]
    first, norm = nn.Linear(INPUTS, OUTPUTS, bias=False), nn.BatchNorm1d(OUTPUTS)
    second = nn.Linear(OUTPUTS, OUTPUTS)
    gin = geometric.GINConv(nn.Sequential(first, norm, nn.ReLU(), second))
    own = [turned(first.weight), same(norm.weight), same(norm.bias), *linear(second)]
    yield "gin", lambda x: gin(x, edges), own


def weighted(edges: Tensor, weights: Tensor) -> Iterator[Case]:
    yield from (gcn(name, edges, weights) for name in ("symmetric", "sum"))
    cheb = geometric.ChebConv(INPUTS, OUTPUTS, K=4)
    own = [*(turned(term.weight) for term in cheb.lins), same(cheb.bias)]
    yield "chebyshev", lambda x: cheb(x, edges, weights, lambda_max=2.0), own
    yield "appnp", lambda x: geometric.APPNP(K=10, alpha=0.1)(x, edges, weights), []
    with_loops = geometric.conv.gcn_conv.gcn_norm(edges, weights, NODES)
    matrix = torch.zeros(NODES, NODES).index_put_(tuple(with_loops[0]), with_loops[1])
    yield "ppnp", lambda x: 0.1 * torch.linalg.solve(torch.eye(NODES) - 0.9 * matrix, x), []
    yield "pair norm", geometric.PairNorm(eps=1e-6), []
    graph_of = torch.tensor([0, 0, 0, 0, 1, 2, 2])
    yield "pool sum", lambda x: geometric.global_add_pool(x, graph_of), []
    yield "pool mean", lambda x: geometric.global_mean_pool(x, graph_of), []
    yield "pool max", lambda x: geometric.global_max_pool(x, graph_of), []

    # A whole network of two convolutions.
    before, after = nn.Linear(INPUTS, 5), nn.Linear(5, OUTPUTS)
    rounds = [geometric.GCN2Conv(5, alpha=0.1, theta=0.5, layer=at) for at in (1, 2)]

    def gcnii(x: Tensor) -> Tensor:
        hidden = start = before(x).relu()
        for layer in rounds:
            hidden = layer(hidden, start, edges, weights).relu()
        return after(hidden)

    yield "gcnii", gcnii, [*linear(before), *(same(one.weight1) for one in rounds), *linear(after)]


def drawn(like: Tensor) -> Tensor:
    """Numbers of two decimals, which keep the file small."""
    return torch.randint(-99, 100, like.shape) / 100


def flat(values: Tensor) -> list[float]:
    return [round(value, 7) for value in values.flatten().tolist()]


def record(case: Case) -> dict[str, Any]:
    name, forward, weights = case
    for weight, _ in weights:
        weight.data = drawn(weight)
    x = drawn(torch.empty(NODES, INPUTS)).requires_grad_()
    output = forward(x)
    incoming = drawn(output)
    leaves = [same(x), *weights]
    gradients = torch.autograd.grad(
        output, [leaf for leaf, _ in leaves], incoming, materialize_grads=True
    )
    return {
        "layer": name,
        "leaves": [flat(convert(leaf)) for leaf, convert in leaves],
        "output": flat(output),
        "incoming": flat(incoming),
        "gradients": [flat(leaf[1](of)) for leaf, of in zip(leaves, gradients, strict=True)],
    }


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(1)
    edges, weights = torch.tensor(ENDS).T, torch.tensor(WEIGHTS * 2)
    both_ways = torch.cat([edges, edges.flip(0)], 1)
    for directed, cases in ((True, unweighted(edges)), (False, weighted(both_ways, weights))):
        graph = {"directed": directed, "ends": ENDS, "weights": [] if directed else WEIGHTS}
        for case in cases:
            print(json.dumps(record(case) | graph, separators=(",", ":")))


if __name__ == "__main__":
    main()
