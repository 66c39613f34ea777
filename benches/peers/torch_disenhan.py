"""Times one DisenHAN training step in PyTorch, with gnn's default settings.

    python -m benches.peers.torch_disenhan WAY INTERACTIONS ITEM_RELATION...

As in gnn, a step has an eighth of the rows, each distinct node is computed once, and W is applied
to the sources before the rounds. `padded` gathers each target's neighbours once and sums them with
batched products; `bags` sums them with embedding_bag and never forms that tensor.
"""

import json
import sys
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benches.peers.timing import time_rounds

DIM, ASPECTS, ROUNDS, FANOUTS, DROPOUT, NEGATIVES, TEMPERATURE = 100, 5, 5, (20, 10), 0.1, 1024, 0.2
WIDTH = DIM // ASPECTS


@dataclass
class Relation:
    """Compressed rows from the nodes of one type to those of another, in global numbers."""

    of_type: int
    starts: Tensor
    nodes: Tensor

    @staticmethod
    def of(of_type: int, pairs: Tensor, count: int) -> "Relation":
        """A fresh shuffle of each row makes a run of it a sample without replacement."""
        pairs = pairs[:, torch.randperm(pairs.shape[1])]
        starts = functional.pad(pairs[0].bincount(minlength=count).cumsum(0), (1, 0))
        return Relation(of_type, starts, pairs[1, pairs[0].argsort(stable=True)])

    def sample(self, targets: Tensor, fanout: int) -> tuple[Tensor, Tensor]:
        """Padded neighbours, and which places are real."""
        first, counts = self.starts[targets], self.starts[targets + 1] - self.starts[targets]
        places = torch.arange(max(1, min(fanout, int(counts.max()))))
        at = (first[:, None] + places).clamp_(max=len(self.nodes) - 1)
        return self.nodes[at], places < counts[:, None]


class Layer(nn.Module):
    def __init__(self, types: int, relations: int) -> None:
        super().__init__()
        self.projections = nn.ParameterList(torch.eye(DIM) for _ in range(types))
        self.mixers = nn.ParameterList(2 * torch.eye(WIDTH) for _ in range(types))
        self.probes = nn.ParameterList(torch.randn(3, WIDTH) for _ in range(relations))


@dataclass
class Channel:
    """One relation's neighbours, ready for the rounds."""

    probes: Tensor
    keys: Tensor
    padding: Tensor
    kept: Tensor
    messages: Tensor
    bags: tuple[Tensor, Tensor, Tensor] | None

    def hear(self, state: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        attention = self.kept
        if self.keys.shape[1] > 1:
            scores = (self.keys + (state @ self.probes[0])[:, None]).relu_()
            scores = torch.baddbmm(self.padding, scores, weights[:, :, None]).squeeze(2)
            attention = scores.softmax(1) * self.kept
        if self.bags is None:
            sums = torch.bmm(attention[:, None], self.messages)
        else:
            rows, offsets, places = self.bags
            shares = attention.flatten().index_select(0, places)
            sums = functional.embedding_bag(
                rows, self.messages, offsets, mode="sum", per_sample_weights=shares
            )
        sums = sums.view(-1, ASPECTS, WIDTH)
        return sums, (sums.tanh() @ self.probes[2]).softmax(1)


class Model(nn.Module):
    def __init__(self, starts: list[int], relations: int, is_padded: bool) -> None:
        super().__init__()
        self.starts, self.is_padded = torch.tensor(starts), is_padded
        self.table = nn.Parameter(0.02 * torch.randn(starts[-1], DIM))
        self.layers = nn.ModuleList(Layer(len(starts) - 1, relations) for _ in FANOUTS)

    def sizes(self, nodes: Tensor) -> list[int]:
        return list(torch.searchsorted(nodes, self.starts).diff().tolist())

    def distinct(self, lists: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The nodes that are named, and each node's position among them."""
        is_used = torch.zeros(len(self.table), dtype=torch.bool).index_fill_(0, torch.cat(lists), 1)
        return is_used.nonzero().squeeze(1), is_used.cumsum(0) - 1

    def encode(self, relations: list[Relation], targets: Tensor, hop: int = 0) -> Tensor:
        if hop == len(FANOUTS):
            return self.table.index_select(0, targets)
        layer, groups = self.layers[hop], targets.split(self.sizes(targets))
        used = [(at, each) for at, each in enumerate(relations) if len(groups[each.of_type])]
        drawn = [each.sample(groups[each.of_type], FANOUTS[hop]) for _, each in used]
        sources, slots = self.distinct([targets, *(nodes[real] for nodes, real in drawn)])
        inputs = self.encode(relations, sources, hop + 1).split(self.sizes(sources))
        projected = torch.cat([x @ p for x, p in zip(inputs, layer.projections, strict=True)])
        contents = functional.normalize(projected.relu_().view(-1, ASPECTS, WIDTH), dim=2)
        channels: list[list[Channel]] = [[] for _ in groups]
        for (at, each), (nodes, real) in zip(used, drawn, strict=True):
            weights = layer.mixers[each.of_type], layer.probes[at]
            channels[each.of_type].append(self.channel(contents, slots[nodes], real, *weights))
        parts = zip(groups, channels, strict=True)
        return torch.cat([route(contents[slots[own]], heard) for own, heard in parts if len(own)])

    def channel(
        self, contents: Tensor, rows: Tensor, real: Tensor, mixer: Tensor, probes: Tensor
    ) -> Channel:
        first, last = int(rows[real].min()), int(rows[real].max())
        contents, rows = contents[first : last + 1], (rows - first).clamp_(0, last - first)
        keys = functional.embedding(rows, contents @ probes[1])
        padding = torch.where(real, 0.0, -1e30)[:, :, None]
        kept = (torch.rand(real.shape) >= DROPOUT).logical_and_(real) / (1 - DROPOUT)
        messages = (contents @ mixer).view(-1, DIM)
        if self.is_padded:
            return Channel(probes, keys, padding, kept, functional.embedding(rows, messages), None)
        counts = real.sum(1)
        bags = rows[real], counts.cumsum(0) - counts, real.flatten().nonzero().squeeze(1)
        return Channel(probes, keys, padding, kept, messages, bags)


def route(content: Tensor, channels: list[Channel]) -> Tensor:
    state, weights = content, [torch.full(content.shape[:2], 1 / ASPECTS)] * len(channels)
    single: dict[int, tuple[Tensor, Tensor]] = {}
    for _ in range(ROUNDS):
        total = content
        for at, channel in enumerate(channels):
            sums, weights[at] = single.get(at) or channel.hear(state, weights[at])
            if channel.keys.shape[1] == 1:
                single[at] = sums, weights[at]
            total = torch.addcmul(total, sums, weights[at][:, :, None])
        state = functional.normalize(total, dim=2)
    return state.view(-1, DIM)


def read_pairs(path: str, separator: str | None) -> Tensor:
    return torch.tensor(np.loadtxt(path, np.int64, delimiter=separator, usecols=(0, 1)).T)


def main() -> None:
    way, interactions, *paths = sys.argv[1:]
    seen, sides = read_pairs(interactions, None), [read_pairs(path, ",") for path in paths]
    counts = [int(ids.max()) + 1 for ids in (*seen, *(pairs[1] for pairs in sides))]
    starts = [0, *np.cumsum(counts).tolist()]
    seen[1] += starts[1]

    def both_ways(pairs: Tensor, source: int, target: int) -> list[Relation]:
        ways = ((source, pairs), (target, pairs.flip(0)))
        return [Relation.of(of_type, edges, starts[-1]) for of_type, edges in ways]

    for at, pairs in enumerate(sides, 2):
        pairs += torch.tensor([[starts[1]], [starts[at]]])
    model = Model(starts, 2 + 2 * len(sides), way == "padded")
    adam = torch.optim.Adam(model.parameters(), lr=0.01, betas=(0.6, 0.9), fused=True)
    popularity = seen[1].bincount().float() ** 0.75

    def step() -> None:
        order, size = torch.randperm(seen.shape[1]), seen.shape[1] // 8
        (users, items), relations = seen[:, order[:size]], both_ways(seen[:, order[size:]], 0, 1)
        for at, pairs in enumerate(sides, 2):
            relations += both_ways(pairs, 1, at)
        negatives = torch.multinomial(popularity, NEGATIVES, replacement=True)
        targets, slots = model.distinct([users, items, negatives])
        vectors = functional.normalize(model.encode(relations, targets))
        logits = vectors[: model.sizes(targets)[0]] @ (vectors[slots[negatives]].T / TEMPERATURE)
        own = [vectors.index_select(0, slots[nodes]) for nodes in (users, items)]
        liked = torch.linalg.vecdot(*own) / TEMPERATURE
        (logits.logsumexp(1).index_select(0, slots[users]) - liked).mean().backward()
        adam.step()
        adam.zero_grad()

    print(json.dumps(time_rounds(step, 2, 8)))


if __name__ == "__main__":
    main()
