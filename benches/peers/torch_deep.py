"""Times `--model deep --aggregation symmetric` in PyTorch Geometric.

    python -m benches.peers.torch_deep EDGES FEATURES LABELS SPLIT DIM LAYERS EPOCHS

It validates as often as gnn does. The files are CSV with headers, and their nodes count from 0.
"""

import json
import sys
import time

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GCNConv

DROPOUT, RATE, VALIDATIONS = 0.1, 0.02, 40


class Deep(nn.Module):
    def __init__(self, inputs: int, dim: int, layers: int, classes: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, dim), nn.Linear(dim, classes)
        self.means = nn.ModuleList(
            GCNConv(dim, dim, cached=True, bias=False) for _ in range(layers)
        )
        self.own = nn.ModuleList(nn.Linear(dim, dim, bias=False) for _ in range(layers))
        self.norms = nn.ModuleList(nn.BatchNorm1d(dim) for _ in range(layers))

    def forward(self, features: Tensor, pairs: Tensor) -> Tensor:
        table = functional.dropout(self.first(features), DROPOUT, self.training)
        for mean, own, norm in zip(self.means, self.own, self.norms, strict=True):
            table = norm(mean(table, pairs) + own(table)).relu()
            table = functional.dropout(table, DROPOUT, self.training)
        logits: Tensor = self.last(table)
        return logits


def main() -> None:
    edges, rows, classes, split = (
        np.loadtxt(file, str, delimiter=",", skiprows=1) for file in sys.argv[1:5]
    )
    dim, layers, epochs = map(int, sys.argv[5:])
    pairs = torch.tensor(np.vstack([edges, edges[:, ::-1]]).astype(np.int64).T)
    features = torch.tensor(rows[:, 1:].astype(np.float32))
    labels = torch.tensor(classes[:, 1].astype(np.int64))
    train, valid = (split[split[:, 1] == part, 0].astype(int) for part in ("train", "val"))
    network = Deep(features.shape[1], dim, layers, int(labels.max()) + 1)
    adam, started = torch.optim.Adam(network.parameters(), RATE), time.perf_counter()
    for epoch in range(epochs):
        adam.zero_grad()
        functional.cross_entropy(network.train()(features, pairs)[train], labels[train]).backward()
        adam.step()
        if epoch % -(-epochs // VALIDATIONS) == 0:
            with torch.no_grad():
                functional.cross_entropy(network.eval()(features, pairs)[valid], labels[valid])
    print(json.dumps({"seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main()
