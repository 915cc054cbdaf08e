"""What a review asks of a fitted model. The calibration records answer, since its flow was not trained on them."""

import numpy as np
import pandas as pd

from fire_ops.lightning import baselines
from fire_ops.lightning.dequantise import RecordingSteps
from fire_ops.lightning.encoding import WeatherEncoder
from fire_ops.lightning.intervals import Estimate, clustered
from fire_ops.lightning.mci import in_80_percent_region, mci
from fire_ops.lightning.model import LightningModel

FAIR_COVERAGE = 0.7, 0.9


def held_out_nll(model: LightningModel, fires: pd.DataFrame) -> np.ndarray:
    """Return the negative log-likelihood of each fire's weather."""
    return model.density.nll(model.card.weather.steps.dequantise(fires, seed=0))[0]


def gaussian_nll(training: pd.DataFrame, fires: pd.DataFrame) -> np.ndarray:
    """The simplest baseline of the paper's Table 3, on the same dequantisation."""
    encoder = WeatherEncoder.of(training, RecordingSteps.of(training), increments=False)
    return baselines.gaussian(training, encoder, [0]).nll(encoder.steps.dequantise(fires, seed=0))[0]


def later_coverage(model: LightningModel, calibration: pd.DataFrame) -> Estimate | None:
    """The share of the newest year's fires that lie in the 80% region of the earlier calibration years.

    One year cannot tell: its halves are other seasons, and the region is only meant to hold over whole ones.
    """
    nll, dates = np.array(model.card.calibration_nll), calibration["date"]
    if (later := (dates.dt.year == model.card.last_year).to_numpy()).all():
        return None
    covered = in_80_percent_region(mci(nll[later], nll[~later]))
    return clustered(lambda rows: covered[rows], dates[later])


def miscalibration(coverage: Estimate | None) -> str | None:
    """Say what is wrong, if the 80% region clearly holds too few or too many later fires."""
    least, most = FAIR_COVERAGE
    if coverage and (coverage.high < least or coverage.low > most):
        return "its 80% region holds {:.0%} of the next year's fires, {:.0%} to {:.0%}".format(*coverage)
    return None
