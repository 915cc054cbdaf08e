"""Pyro's autoregressive quadratic spline, with a faster kernel for the direction that training uses."""

import math
from collections.abc import Callable
from functools import cache

import torch
from pyro.distributions.transforms import SplineAutoregressive
from torch import Tensor
from torch.nn.functional import pad

BOUND = 4.0  # In standard deviations. Beyond it a spline is the identity.
SMALLEST = 1e-3  # Pyro's floor on a bin's share of the domain, and on a slope.
EDGE_SLOPE_LOGIT = math.log(math.expm1(1 - 2 * SMALLEST))  # Pyro's slope at both bounds is 1 - SMALLEST.
UNIT_SLOPE_LOGIT = math.log(math.expm1(1 - SMALLEST))


class Spline(SplineAutoregressive):
    """One layer, from weather towards noise, on `(seeds, rows, variables)`. The inverse is Pyro's own.

    `conditioner` maps `(seeds, variables, rows)` to logits `(seeds, 3 * bins - 1, variables, rows)`.
    """

    def __init__(self, conditioner: Callable[[Tensor], Tensor], variables: int, bins: int) -> None:
        def logits_for_pyro(values: Tensor) -> tuple[Tensor, ...]:
            return conditioner(values.mT).movedim(-1, 1).split(bins, dim=-2)

        super().__init__(variables, logits_for_pyro, count_bins=bins, bound=BOUND, order="quadratic")
        self.conditioner = conditioner

    def _call(self, values: Tensor) -> Tensor:
        columns = values.mT.contiguous()
        mapped, log_slope = _spline(columns.flatten(1), self.conditioner(columns).flatten(2))
        self._cache_log_detJ = log_slope.view_as(columns).mT
        return mapped.view_as(columns).mT


def _spline(values: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """Equations 4 and 5 of "Neural Spline Flows": the mapped values and their log slopes.

    With the long axis last, every operation on the few bins is vectorised, and none waits for a GPU.
    """
    bins = (logits.shape[1] + 1) // 3
    size_logits, slope_logits = logits.split(2 * bins, dim=1)
    shares = size_logits.unflatten(1, (2, bins)).softmax(dim=2)
    knots = _shares_to_knots(bins, values.dtype, values.device) @ shares

    inside = values.clamp(-BOUND, BOUND)
    with torch.no_grad():
        first = (knots[:, 0, 1:-1] <= inside[:, None]).sum(dim=1, dtype=torch.uint8).long()
        ends = torch.stack((first, first + 1), dim=1)
    x0, x1, y0, y1 = knots.gather(2, ends[:, None].expand(-1, 2, -1, -1)).flatten(1, 2).unbind(1)
    end_logits = pad(slope_logits, (0, 0, 1, 1), value=EDGE_SLOPE_LOGIT).gather(1, ends)
    slope0, slope1 = (SMALLEST + _softplus(end_logits)).unbind(1)

    width, height = x1 - x0, y1 - y0
    mean_slope = height / width
    along = (inside - x0) / width
    near, far = slope0.lerp(mean_slope, along), mean_slope.lerp(slope1, along)
    denominator = far.lerp(near, along)
    mapped = y0 + height * along * near / denominator
    slope = (mean_slope / denominator).square() * near.lerp(far, along)
    return mapped + (values - inside), slope.log() * (values == inside)


def _softplus(values: Tensor) -> Tensor:
    """PyTorch's own takes twice as long on a CPU, for digits far below the floor on a slope."""
    shift = values.detach().relu()
    return shift + ((values - shift).exp() + (-shift).exp()).log()


@cache
def _shares_to_knots(bins: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Shares sum to one, so their floor, running sum and scaling to the domain are one matrix."""
    running_sum = torch.ones(bins + 1, bins, dtype=torch.float64).tril(-1)
    floors = SMALLEST * running_sum.sum(dim=1, keepdim=True)
    return (BOUND * (2 * (floors + (1 - SMALLEST * bins) * running_sum) - 1)).to(device, dtype)
