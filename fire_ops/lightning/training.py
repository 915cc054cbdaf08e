"""The trainer (equations 2 and 3). It needs only torch, Pyro and NumPy, and uses CUDA where there is one."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fire_ops.errors import FireOpsError
from fire_ops.lightning.flow import Flow, one_thread


@dataclass(frozen=True)
class Schedule:
    """How to train. The rates, the margin and its weight are the paper's."""

    epochs: int = 200
    patience: int = 20
    batch_rows: int = 128
    learning_rate: float = 1e-3
    weight_decay: float = 1e-5
    mismatch_margin: float = 0.5
    mismatch_weight: float = 0.2
    regulariser_weight: float = 1e-4
    anneal: bool = False
    """Lower the learning rate to zero along a cosine."""


class Examples(NamedTuple):
    """Encoded records. `weather` is `(draws, rows, variables)`: epochs take its dequantisations in turn."""

    weather: Tensor
    context: Tensor
    weight: Tensor

    def where(self, chosen: np.ndarray) -> "Examples":
        rows = torch.tensor(chosen)
        return Examples(self.weather[:, rows], self.context[rows], self.weight[rows])

    def to(self, device: str) -> "Examples":
        return Examples(*(each.to(device) for each in self))


def best_device() -> str:
    """Return the GPU's name in PyTorch if there is one, or else the CPU's."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def objective(flow: Flow, weather: Tensor, context: Tensor, weight: Tensor, schedule: Schedule) -> Tensor:
    """Equation 3 for each seed, on one shuffled batch a seed."""
    embedding = flow.embed(context)
    loss = schedule.regulariser_weight * embedding.square().mean(dim=(1, 2))
    if schedule.mismatch_weight:
        # The batch is shuffled, so a neighbour's context is that of a random other record.
        both = torch.cat((embedding, embedding.roll(1, dims=1)), dim=1)
        matched, mismatched = flow.given(both).log_prob(weather.repeat(1, 2, 1)).chunk(2, dim=1)
        shortfall = (schedule.mismatch_margin - matched + mismatched).relu()
        loss = loss + schedule.mismatch_weight * shortfall.mean(dim=1)
    else:
        matched = flow.given(embedding).log_prob(weather)
    return loss + _weighted_nll(matched, weight)


@one_thread()
def train(
    start: Flow, examples: Examples, schedule: Schedule, device: str, epochs: np.ndarray | None = None
) -> Flow:
    """A trained copy of `start`, on the CPU. `epochs` stops each seed at an epoch of its own."""
    epochs = np.full(len(start.seeds), schedule.epochs) if epochs is None else epochs
    flow, trained = deepcopy(start).to(device), deepcopy(start)
    for epoch in _run_epochs(flow, examples, schedule, device):
        for position in np.flatnonzero(epochs == epoch):
            for kept, current in zip(trained.parameters(), flow.parameters(), strict=True):
                kept.data[position] = current.data[position].cpu()
        if epoch == epochs.max():
            break
    return trained


@one_thread()
def select_epochs(
    start: Flow, examples: Examples, held_back: np.ndarray, schedule: Schedule, device: str
) -> np.ndarray:
    """Each seed's epoch of least weighted NLL on the `held_back` rows, when trained on the others."""
    flow, check = deepcopy(start).to(device), examples.where(held_back).to(device)
    least_nll, best_epoch = np.full(len(start.seeds), np.inf), np.ones(len(start.seeds), dtype=int)
    for epoch in _run_epochs(flow, examples.where(~held_back), schedule, device):
        nll = _weighted_nll(flow.log_density(check.weather[0], check.context), check.weight).cpu().numpy()
        better = (nll < least_nll) & (epoch - best_epoch <= schedule.patience)
        least_nll[better], best_epoch[better] = nll[better], epoch
        if epoch - best_epoch.max() >= schedule.patience:
            break
    return best_epoch


def shuffled_batches(rows: int, batch_rows: int, seeds: tuple[int, ...], epoch: int) -> tuple[Tensor, ...]:
    """Row numbers `(seeds, batch)`. They are drawn on the CPU, so that every device sees the same batches."""
    orders = np.stack([np.random.default_rng([seed, epoch]).permutation(rows) for seed in seeds])
    return torch.from_numpy(orders).tensor_split(math.ceil(rows / batch_rows), dim=1)


def _run_epochs(flow: Flow, examples: Examples, schedule: Schedule, device: str) -> Iterator[int]:
    """Train in place, and yield after each epoch. AdamW acts on each weight alone, so seeds do not mix."""
    weather, context, weight = examples.to(device)
    optimiser = torch.optim.AdamW(
        flow.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    for epoch in range(schedule.epochs):
        batches = shuffled_batches(len(weight), schedule.batch_rows, flow.seeds, epoch)
        draw, total = weather[epoch % len(weather)], weight.new_zeros(())
        for step, batch in enumerate(batches):
            if schedule.anneal:
                done = (epoch + step / len(batches)) / schedule.epochs
                optimiser.param_groups[0]["lr"] = schedule.learning_rate * math.cos(done * math.pi / 2) ** 2
            rows = batch.to(device, non_blocking=True)
            loss = objective(flow, draw[rows], context[rows], weight[rows], schedule).sum()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.detach()
        if not (total.isfinite() and all(each.isfinite().all() for each in flow.parameters())):
            raise FireOpsError(
                f"The lightning flow's loss diverged in epoch {epoch + 1}: look for impossible weather "
                f"values, or lower the learning rate from {schedule.learning_rate:g}."
            )
        yield epoch + 1


def _weighted_nll(log_density: Tensor, weight: Tensor) -> Tensor:
    return -(log_density * weight).sum(dim=-1) / weight.sum(dim=-1)
