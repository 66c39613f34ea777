"""Trains gnn's default recipe in tuned PyTorch, and tests it on a second file of lists.

It is given the hyperparameters that gnn has to choose, and makes one fit with a falling rate.
"""

import argparse
import json
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from benches.peers.lists import read_lists
from benches.peers.torch_step import Propagation, normalised_adjacency

DIM = 128
TEMPERATURE = 0.11
POPULARITY = 0.9
# Users share their negatives in so many groups.
GROUPS = 32
NEGATIVES = 1024
USERS_AT_ONCE = 512


def loss_of(units: Tensor, users: int, batch: Tensor, drawn: Tensor) -> Tensor:
    """The normaliser depends on the user alone, so it is computed once for each."""
    size = -(-users // GROUPS)
    negatives = units.index_select(0, drawn).view(GROUPS, NEGATIVES, DIM)
    logits = torch.bmm(units[: GROUPS * size].view(GROUPS, size, DIM) / TEMPERATURE, negatives.mT)
    pushed = torch.bincount(batch[0], minlength=GROUPS * size).float() @ logits.logsumexp(2).ravel()
    pulled = units.index_select(0, batch[0]).ravel() @ units.index_select(0, batch[1]).ravel()
    return (pushed - pulled / TEMPERATURE) / batch.shape[1]


def recall_at_20(
    units: Tensor, bias: Tensor, seen: sparse.csr_matrix, test: sparse.csr_matrix
) -> float:
    users, lists = seen.shape[0], []
    for first in range(0, users, USERS_AT_ONCE):
        rows = seen[first : first + USERS_AT_ONCE].tocoo()
        scores = torch.addmm(bias, units[first : first + rows.shape[0]], units[users:].T)
        scores[rows.row, rows.col] = -torch.inf
        lists.append(scores.topk(20).indices)
    best, held = torch.cat(lists).cpu().numpy(), test.tocoo()
    hits = np.bincount(held.row, (best[held.row] == held.col[:, None]).any(1), users)
    counts = np.bincount(held.row, minlength=users)
    return float(np.mean(hits[counts > 0] / counts[counts > 0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--epochs", type=int, default=13)
    parser.add_argument("--batches", type=int, default=8, help="in each epoch")
    parser.add_argument("--lr", type=float, default=0.03)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse")
    torch.set_default_device(args.device)
    torch.set_float32_matmul_precision("high" if args.device == "cuda" else "highest")
    torch.manual_seed(args.seed)

    seen = read_lists(args.train)
    (users, _), graph = seen.shape, normalised_adjacency(seen)
    parts = (graph.indptr.astype(np.int32), graph.indices.astype(np.int32), graph.data)
    offsets, columns, values = map(torch.tensor, parts)
    adjacency = torch.sparse_csr_tensor(offsets, columns, values, graph.shape)
    pairs = torch.tensor(np.stack(seen.nonzero()) + np.array([[0], [users]]))
    counts = torch.tensor(np.diff(graph.indptr)[users:]).float()
    table = (0.1 * torch.randn(graph.shape[0], DIM)).requires_grad_()
    adam = torch.optim.Adam([table], args.lr, (0.6, 0.9), fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, args.epochs * args.batches)

    seconds = []
    for _ in range(args.epochs):
        started = time.perf_counter()
        for batch in pairs[:, torch.randperm(seen.nnz)].chunk(args.batches, dim=1):
            drawn = users + torch.multinomial(counts**0.75, GROUPS * NEGATIVES, replacement=True)
            loss = loss_of(normalize(Propagation.apply(adjacency, table)), users, batch, drawn)
            adam.zero_grad()
            loss.backward()
            adam.step()
            schedule.step()
        loss.item()
        seconds.append(time.perf_counter() - started)
    with torch.no_grad():
        units = normalize(Propagation.apply(adjacency, table))
        bias = POPULARITY * TEMPERATURE * (counts + 10).log()
        recall = recall_at_20(units, bias, seen, read_lists(args.test))
    print(json.dumps({"epoch_seconds": statistics.median(seconds), "recall": recall}))


if __name__ == "__main__":
    main()
