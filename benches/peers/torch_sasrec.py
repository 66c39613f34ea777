"""Trains SASRec+ (Klenitskiy and Vasilev, 2023) in tuned PyTorch, and tests each user's last item.

Windows are packed by length, so that there is little padding, and a batch shares its negatives. It
is given the hyperparameters and the epochs, and makes one fit with a falling rate.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

LENGTH = 100
NEGATIVES = 1024
POSITIONS_IN_A_BATCH = 8192


def dropout(table: Tensor, share: float) -> Tensor:
    """PyTorch's own draws a whole number for each value, which takes longer than the products."""
    if share == 0:
        return table
    draws = torch.empty(table.numel() // 8, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.uint8).view(table.shape) >= round(256 * share)
    return table * (kept / (1 - share))


class Block(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(dim) for _ in range(2))
        # With one head, the projections of the keys and of the output add nothing.
        self.project = nn.Linear(dim, 2 * dim, bias=False)
        self.feed = nn.Sequential(nn.Linear(dim, dim), nn.ReLU(inplace=True), nn.Linear(dim, dim))

    def forward(self, state: Tensor, share: float) -> Tensor:
        keys = self.norms[0](state)[:, None]
        queries, values = self.project(keys).chunk(2, dim=-1)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        state = state + dropout(mixed[:, 0], share)
        return state + dropout(self.feed(self.norms[1](state)), share)


class SasRec(nn.Module):
    def __init__(self, items: int, dim: int) -> None:
        super().__init__()
        self.items = nn.Parameter(0.02 * torch.randn(items, dim))
        self.positions = nn.Parameter(0.02 * torch.randn(LENGTH, dim))
        self.blocks = nn.ModuleList(Block(dim) for _ in range(2))
        self.norm = nn.LayerNorm(dim)

    def forward(self, inputs: Tensor, share: float) -> Tensor:
        state = functional.embedding(inputs, self.items) + self.positions[: inputs.shape[1]]
        state = dropout(state * self.items.shape[1] ** 0.5, share)
        for block in self.blocks:
            state = block(state, share)
        result: Tensor = self.norm(state)
        return result


def padded(windows: list[np.ndarray]) -> Tensor:
    table = np.zeros((len(windows), max(map(len, windows))), np.int64)
    for row, window in zip(table, windows, strict=True):
        row[: len(window)] = window
    return torch.from_numpy(table)


def batches(sequences: list[np.ndarray], random: np.random.Generator) -> list[Tensor]:
    """Each window ends with its last target. Item 0 is padding."""
    windows = []
    for own in sequences:
        first = int(random.integers(1, LENGTH + 1)) if len(own) > LENGTH + 1 else LENGTH
        starts = [0, *range(first, len(own) - 1, LENGTH)]
        ends = [*starts[1:], len(own)]
        windows += [own[start : end + 1] for start, end in zip(starts, ends, strict=True)]
    windows.sort(key=lambda window: len(window) + 20 * random.random())
    totals = np.cumsum([len(window) for window in windows]) // POSITIONS_IN_A_BATCH
    cuts = np.searchsorted(totals, np.arange(totals[-1] + 2))
    steps = random.permutation(len(cuts) - 1)
    return [padded(windows[cuts[step] : cuts[step + 1]]) for step in steps]


def loss_of(model: SasRec, batch: Tensor, share: float) -> Tensor:
    is_real = batch[:, 1:] > 0
    states, targets = model(batch[:, :-1], share)[is_real], batch[:, 1:][is_real]
    drawn = 1 + torch.randperm(len(model.items) - 1)[:NEGATIVES]
    own = (states * functional.embedding(targets, model.items)).sum(1)
    others = (states @ functional.embedding(drawn, model.items).T).logsumexp(1)
    return functional.softplus(others - own).mean()


def ndcg_at_10(model: SasRec, sequences: list[np.ndarray]) -> float:
    total, by_length = 0.0, sorted(sequences, key=len)
    for first in range(0, len(by_length), 256):
        some = by_length[first : first + 256]
        inputs, users = padded([own[:-1][-LENGTH:] for own in some]), torch.arange(len(some))
        scores = model(inputs, 0)[users, (inputs > 0).sum(1) - 1] @ model.items.T
        own = scores[users, torch.tensor([int(own[-1]) for own in some])]
        scores.scatter_(1, padded([np.append(own, 0) for own in some]), -torch.inf)
        ranks = (scores > own[:, None]).sum(1)
        total += float(((ranks < 10) / torch.log2(ranks + 2.0)).sum())
    return total / len(sequences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, help="`user item`, from 1, each user's rows together")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--dim", type=int, default=64)
    parser.add_argument("--dropout", type=float, default=0.1)
    parser.add_argument("--lr", type=float, default=0.005)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    users, items = np.loadtxt(args.rows, np.int64).T
    sequences = np.split(items, 1 + np.flatnonzero(np.diff(users)))
    model, random = SasRec(items.max() + 1, args.dim), np.random.default_rng(args.seed)
    adam = torch.optim.Adam(model.parameters(), args.lr, (0.9, 0.98), fused=True)

    started = time.perf_counter()
    for epoch in range(args.epochs):
        own = batches([sequence[:-1] for sequence in sequences], random)
        for step, batch in enumerate(own):
            left = 1 - (epoch + step / len(own)) / args.epochs
            adam.param_groups[0]["lr"] = args.lr * min(1, 3 * left)
            adam.zero_grad()
            loss_of(model, batch, args.dropout).backward()
            adam.step()
    seconds = (time.perf_counter() - started) / args.epochs
    with torch.no_grad():
        print(json.dumps({"epoch_seconds": seconds, "ndcg": ndcg_at_10(model, sequences)}))


if __name__ == "__main__":
    main()
