"""The conditional neural spline flow (equation 1), with one set of weights a seed, all run as one batch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import cast

import torch
from pyro.distributions import ConditionalDistribution, Normal, TransformedDistribution
from pyro.nn.auto_reg_nn import create_mask
from torch import Tensor, nn

from fire_ops.lightning.spline import UNIT_SLOPE_LOGIT, Spline


@contextmanager
def one_thread() -> Iterator[None]:
    """These tensors are too small to share out, and on a busy machine threads mostly wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@dataclass(frozen=True)
class FlowSize:
    """The paper names these settings but gives no values."""

    layers: int = 3
    hidden: int = 64
    bins: int = 8
    embedding: int = 16


class SeedNetwork(nn.Module):
    """One masked perceptron a seed, on `(seeds, inputs, rows)`. Each mask is `(outputs, inputs)`."""

    def __init__(self, masks: Sequence[Tensor], generators: Sequence[torch.Generator]) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for depth, mask in enumerate(masks):
            uniform = torch.stack([torch.rand(mask.shape, generator=each) for each in generators])
            self.weights.append((2 * uniform - 1) / mask.shape[1] ** 0.5)
            self.biases.append(torch.zeros(len(generators), len(mask), 1))
            self.register_buffer(f"mask{depth}", mask, persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        for depth, mask in enumerate(self.buffers()):
            values = values.relu() if depth else values
            values = torch.baddbmm(self.biases[depth], self.weights[depth] * mask, values)
        return values


class Flow(nn.Module, ConditionalDistribution):
    """The density of encoded weather given a context. Inputs are `(seeds, rows, columns)`."""

    def __init__(self, variables: int, contexts: int, size: FlowSize, seeds: Sequence[int]) -> None:
        super().__init__()
        self.variables, self.contexts, self.size, self.seeds = variables, contexts, size, tuple(seeds)
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        dense = [torch.ones(size.hidden, contexts), torch.ones(size.embedding, size.hidden)]
        self.embedder = SeedNetwork(dense, generators)
        self.conditioners = nn.ModuleList(
            self._conditioner(depth, generators) for depth in range(size.layers)
        )

    def _conditioner(self, depth: int, generators: Sequence[torch.Generator]) -> SeedNetwork:
        size, order = self.size, torch.arange(self.variables)
        order = cast(torch.LongTensor, order.flip(0) if depth % 2 else order)
        masks, _ = create_mask(self.variables, size.embedding, [size.hidden] * 2, order, 3 * size.bins - 1)
        network = SeedNetwork(masks, generators)
        with torch.no_grad():  # Start as the identity.
            network.weights[-1].zero_()
            network.biases[-1][:, 2 * size.bins * self.variables :] = UNIT_SLOPE_LOGIT
        return network

    def embed(self, context: Tensor) -> Tensor:
        return self.embedder(context.mT).mT

    def given(self, embedding: Tensor) -> TransformedDistribution:
        """The distribution for embedded contexts. The density takes one pass, a sample one a variable."""

        def logits(network: nn.Module, values: Tensor) -> Tensor:
            return network(torch.cat((embedding.mT, values), dim=1)).unflatten(1, (-1, self.variables))

        splines = [
            Spline(partial(logits, each), self.variables, self.size.bins) for each in self.conditioners
        ]
        zero = embedding.new_zeros(())
        noise = Normal(zero, zero + 1, validate_args=False).expand((*embedding.shape[:2], self.variables))
        to_weather = [spline.inv for spline in reversed(splines)]
        return TransformedDistribution(noise.to_event(1), to_weather, validate_args=False)

    def condition(self, context: Tensor) -> TransformedDistribution:
        return self.given(self.embed(context))

    @torch.no_grad()
    @one_thread()
    def log_density(self, weather: Tensor, context: Tensor) -> Tensor:
        """Every seed's log density `(seeds, rows)` of the same `(rows, columns)`, in cache-sized chunks."""
        seeds = len(self.seeds)
        chunks = zip(weather.split(1024), context.split(1024), strict=True)
        parts = [self.condition(c.expand(seeds, -1, -1)).log_prob(w.expand(seeds, -1, -1)) for w, c in chunks]
        return torch.cat(parts, dim=1)

    def member(self, position: int) -> "Flow":
        """The flow of one seed alone."""
        flow = Flow(self.variables, self.contexts, self.size, [self.seeds[position]])
        flow.load_state_dict({name: each[position, None] for name, each in self.state_dict().items()})
        return flow
