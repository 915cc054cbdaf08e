"""Three seeds of the lightning flow against zuko's NSF of the same size, batches and loss.

`python benchmarks/flow_training.py` also times a whole run of the paper's size, on CUDA where there is one.
"""

import statistics
import time
from collections.abc import Callable

import numpy as np
import torch
import zuko

from fire_ops.lightning.flow import Flow, FlowSize, one_thread
from fire_ops.lightning.training import (
    Examples,
    Schedule,
    best_device,
    objective,
    select_epochs,
    shuffled_batches,
    train,
)

RECORDS, VARIABLES, CONTEXTS = 671, 11, 6  # The paper's training set.
SEEDS, SIZE = (0, 1, 2), FlowSize()


class ZukoFlow(torch.nn.Module):
    """zuko's NSF behind the same embedding, with the two methods that `objective` calls."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = zuko.nn.MLP(CONTEXTS, SIZE.embedding, [SIZE.hidden])
        self.given = zuko.flows.NSF(
            VARIABLES,
            SIZE.embedding,
            bins=SIZE.bins,
            transforms=SIZE.layers,
            hidden_features=[SIZE.hidden] * 2,
        )


def simulated_records() -> Examples:
    generator = torch.Generator().manual_seed(0)
    context = torch.randn(RECORDS, CONTEXTS, generator=generator)
    signal = context @ torch.randn(CONTEXTS, VARIABLES, generator=generator)
    weather = signal.tanh() + 0.3 * torch.randn(RECORDS, VARIABLES, generator=generator).cumsum(dim=1)
    return Examples((weather / weather.std(dim=0))[None], context, torch.ones(RECORDS))


def train_ours(examples: Examples, schedule: Schedule, device: str) -> Flow:
    return train(Flow(VARIABLES, CONTEXTS, SIZE, SEEDS), examples, schedule, device)


@one_thread()
def train_zuko(examples: Examples, schedule: Schedule, device: str) -> None:
    """zuko too gets both contexts in one pass, and the fused optimiser."""
    weather, context, weight = examples.to(device)
    for seed in SEEDS:
        flow = ZukoFlow().to(device)
        optimiser = torch.optim.AdamW(
            flow.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
        for epoch in range(schedule.epochs):
            for batch in shuffled_batches(RECORDS, schedule.batch_rows, (seed,), epoch):
                rows = batch.to(device, non_blocking=True)
                optimiser.zero_grad()
                objective(flow, weather[0][rows], context[rows], weight[rows], schedule).sum().backward()
                optimiser.step()
        flow.cpu()


def ratio(device: str = "cpu") -> float:
    """How many times as fast as zuko: the median of interleaved rounds, after one that warms up."""
    examples, schedule = simulated_records(), Schedule(epochs=4)
    clock = time.process_time if device == "cpu" else time.perf_counter

    def seconds(trainer: Callable[[Examples, Schedule, str], object]) -> float:
        start = clock()
        trainer(examples, schedule, device)
        return clock() - start

    return statistics.median([seconds(train_zuko) / seconds(train_ours) for _ in range(6)][1:])


def whole_run_s(device: str) -> tuple[float, np.ndarray]:
    """Seconds for epoch selection and refit of three seeds, and the epochs that they chose."""
    examples, schedule = simulated_records(), Schedule()
    flow = Flow(VARIABLES, CONTEXTS, SIZE, SEEDS)
    start = time.perf_counter()
    epochs = select_epochs(flow, examples, np.arange(RECORDS) >= 0.8 * RECORDS, schedule, device)
    train(flow, examples, schedule, device, epochs)
    return time.perf_counter() - start, epochs


if __name__ == "__main__":
    for name in sorted({"cpu", best_device()}):
        print(f"{name}: {ratio(name):.2f} times as fast as zuko")
        elapsed_s, chosen = whole_run_s(name)
        print(f"{name}: {elapsed_s:.1f} s to select and refit on {RECORDS} records (epochs {chosen})")
