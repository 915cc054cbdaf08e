"""Three seeds of the lightning flow against zuko's NSF of the same size, batches and loss.

`python benchmarks/flow_training.py` also times a whole run of the paper's size, on CUDA where there is one.
"""

import time

import numpy as np
import torch
import zuko
from race import Race, seconds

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
ROUNDS, NLL_TOLERANCE = 5, 0.5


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
def train_zuko(examples: Examples, schedule: Schedule, device: str) -> list[ZukoFlow]:
    """zuko too gets both contexts in one pass, and the fused optimiser."""
    weather, context, weight = examples.to(device)
    flows = []
    for seed in SEEDS:
        torch.manual_seed(seed)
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
        flows.append(flow.cpu())
    return flows


def require_the_same_fit(examples: Examples, device: str) -> None:
    """The two start from other weights, so they can agree only in how well they come to fit."""
    schedule, weather, context = Schedule(epochs=20), examples.weather[0], examples.context
    ours = -train_ours(examples, schedule, device).log_density(weather, context).mean()
    flows = train_zuko(examples, schedule, device)
    theirs = (
        -torch.stack([flow.given(flow.embed(context)).log_prob(weather) for flow in flows]).mean().detach()
    )
    print(f"flow_training: mean NLL {ours:.2f}, and zuko's {theirs:.2f}")
    assert ours < theirs + NLL_TOLERANCE, "speed must not cost likelihood"


def race(device: str = "cpu") -> Race:
    require_the_same_fit(examples := simulated_records(), device)
    task, clock = (
        (examples, Schedule(epochs=4), device),
        time.process_time if device == "cpu" else time.perf_counter,
    )
    return Race.median(
        (seconds(lambda: train_zuko(*task), clock), seconds(lambda: train_ours(*task), clock))
        for _ in range(ROUNDS)
    )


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
        print(f"{name}: {race(name).ratio:.2f} times as fast as zuko")
        elapsed_s, chosen = whole_run_s(name)
        print(f"{name}: {elapsed_s:.1f} s to select and refit on {RECORDS} records (epochs {chosen})")
