import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pyro.distributions.transforms import SplineAutoregressive
from safetensors.torch import load, save

from fire_ops.errors import FireOpsError
from fire_ops.lightning.flow import Flow, FlowSize
from fire_ops.lightning.spline import Spline
from fire_ops.lightning.training import Examples, Schedule, objective, select_epochs, train

SMALL = FlowSize(layers=2, hidden=16, bins=6, embedding=4)


def bent_flow(variables, seed=0):
    """A flow far from the identity, in double precision."""
    torch.manual_seed(seed)
    flow = Flow(variables, 2, SMALL, [seed]).double()
    for weights in flow.parameters():
        weights.data += 0.2 * torch.randn_like(weights)
    return flow


def known_density(rows, seed):
    """A curved pair whose centre and spread follow the context, and its true log density."""
    torch.manual_seed(seed)
    context = 2 * torch.rand(rows, 1) - 1
    first = torch.distributions.Normal(context[:, 0], 0.5)
    x = first.sample()
    second = torch.distributions.Normal(x.abs() - 1, 0.5 + 0.2 * context[:, 0])
    y = second.sample()
    return Examples(torch.stack((x, y), 1)[None], context, torch.ones(rows)), first.log_prob(
        x
    ) + second.log_prob(y)


def towards_noise(flow, context):
    return torch.distributions.ComposeTransform(flow.condition(context).transforms).inv


@given(seed=st.integers(0, 1000), variables=st.integers(2, 7))
def test_the_flow_inverts_inside_and_outside_the_splines(seed, variables):
    flow = bent_flow(variables, seed)
    weather, context = 3 * torch.randn(1, 9, variables).double(), torch.randn(1, 9, 2).double()
    noise = towards_noise(flow, context)(weather)
    assert not torch.allclose(noise, weather, atol=0.01)
    # A second transform, because one that has seen `weather` would answer from its cache.
    torch.testing.assert_close(towards_noise(flow, context).inv(noise), weather, atol=1e-6, rtol=0)


def test_the_log_determinant_matches_autograd():
    flow = bent_flow(5)
    for weather in 2.5 * torch.randn(8, 1, 1, 5).double():
        context = torch.randn(1, 1, 2).double()
        jacobian = torch.autograd.functional.jacobian(towards_noise(flow, context), weather).view(5, 5)
        noise = towards_noise(flow, context)(weather)
        expected = torch.distributions.Normal(0, 1).log_prob(noise).sum() + jacobian.slogdet().logabsdet
        assert flow.log_density(weather[0], context[0]).item() == pytest.approx(expected.item(), abs=1e-6)


def test_the_fast_kernel_equals_pyros():
    flow = bent_flow(4)
    weather = 3 * torch.randn(1, 200, 4).double()
    layer = flow.condition(torch.randn(1, 200, 2).double()).transforms[0].inv
    ours, our_log_slopes = layer._call(weather), layer._cache_log_detJ
    torch.testing.assert_close(ours, SplineAutoregressive._call(layer, weather))
    torch.testing.assert_close(our_log_slopes, layer._cache_log_detJ)


@pytest.mark.parametrize("slope_logit", [-200, -3, 0, 3, 200])
def test_the_fast_kernel_has_pyros_values_and_gradients_at_any_slope(slope_logit):
    torch.manual_seed(0)
    logits, weather = torch.randn(1, 11, 2, 50), 2 * torch.randn(1, 50, 2)
    logits[:, 8:] += slope_logit
    layer = Spline(lambda values: logits.to(values.dtype), 2, 4)
    logits.requires_grad_()

    def log_slope_and_gradient(kernel, values):
        kernel(layer, values)
        return layer._cache_log_detJ.float(), torch.autograd.grad(layer._cache_log_detJ.sum(), logits)

    ours = log_slope_and_gradient(Spline._call, weather)
    pyros = log_slope_and_gradient(SplineAutoregressive._call, weather.double())
    torch.testing.assert_close(ours, pyros, atol=1e-3, rtol=1e-3)


def test_the_density_integrates_to_one():
    axis = torch.linspace(-7, 7, 401).double()
    points = torch.cartesian_prod(axis, axis)
    density = bent_flow(2).log_density(points, torch.ones_like(points)).exp()
    assert density.sum().item() * (14 / 400) ** 2 == pytest.approx(1, abs=2e-3)


def test_training_recovers_a_known_conditional_density():
    schedule = Schedule(epochs=15, batch_rows=256, learning_rate=1e-2, mismatch_weight=0, anneal=True)
    flow = train(Flow(2, 1, SMALL, [0]), known_density(6000, seed=0)[0], schedule, "cpu")
    fresh, truth = known_density(4000, seed=1)
    divergence_nats = (truth - flow.log_density(fresh.weather[0], fresh.context)).mean().item()
    assert -0.01 < divergence_nats < 0.04  # The untrained flow is 0.9 away.


def test_the_objective_is_equation_3():
    flow, schedule = bent_flow(3), Schedule()
    weather, context = torch.randn(3, 3).double(), torch.randn(3, 2).double()
    weight = torch.tensor([1, 0.5, 0.5]).double()
    matched, mismatched = flow.log_density(weather, context)[0], flow.log_density(weather, context[[2, 0, 1]])
    expected = (
        -(weight * matched).sum() / 2
        + 0.2 * (0.5 - matched + mismatched).clamp(min=0).mean()
        + 1e-4 * flow.embed(context[None]).square().mean()
    )
    torch.testing.assert_close(
        objective(flow, weather[None], context[None], weight[None], schedule)[0], expected
    )


def test_a_seed_trains_the_same_alone_and_in_company():
    examples, schedule = known_density(300, seed=0)[0], Schedule(epochs=5)
    together = train(Flow(2, 1, SMALL, [4, 7]), examples, schedule, "cpu", epochs=np.array([5, 3]))
    alone = train(Flow(2, 1, SMALL, [7]), examples, replace(schedule, epochs=3), "cpu")
    torch.testing.assert_close(together.member(1).state_dict(), alone.state_dict(), atol=1e-5, rtol=0)


def test_epoch_selection_stops_before_overfitting():
    examples, fresh = known_density(200, seed=0)[0], known_density(1000, seed=1)[0]
    held_back, schedule = np.arange(200) >= 30, Schedule(epochs=150, learning_rate=1e-2)
    start = Flow(2, 1, SMALL, [0])
    chosen = select_epochs(start, examples, held_back, schedule, "cpu")
    stopped, overfitted = (
        train(start, examples.where(~held_back), schedule, "cpu", epochs).log_density(
            fresh.weather[0], fresh.context
        )
        for epochs in (chosen, None)
    )
    assert 1 < chosen[0] < 100
    assert stopped.mean() > overfitted.mean() + 1


def test_a_diverging_loss_is_an_error():
    with pytest.raises(FireOpsError, match=r"diverged .* lower the learning rate"):
        train(Flow(2, 1, SMALL, [0]), known_density(300, seed=0)[0], Schedule(learning_rate=1e12), "cpu")


def test_the_trainer_runs_on_a_bare_host():
    absent = ["sklearn", "xarray", "xclim", "pydantic", "safetensors", "lightgbm", "mlflow", "dagster"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import fire_ops.lightning.training"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu_and_its_weights_load_there():
    examples, start = known_density(671, seed=0)[0], Flow(2, 1, FlowSize(), [0, 1, 2])
    on_cpu, on_gpu = (train(start, examples, Schedule(epochs=3), device) for device in ("cpu", "cuda"))
    start.load_state_dict(load(save(on_gpu.state_dict())))
    reloaded = start.log_density(examples.weather[0], examples.context)
    scored_on_gpu = on_gpu.cuda().log_density(examples.weather[0].cuda(), examples.context.cuda())
    torch.testing.assert_close(reloaded, scored_on_gpu.cpu(), atol=1e-4, rtol=0)
    torch.testing.assert_close(
        reloaded, on_cpu.log_density(examples.weather[0], examples.context), atol=0.02, rtol=0
    )
