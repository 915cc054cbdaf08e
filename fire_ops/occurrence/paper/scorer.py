"""One of the paper's learners, with the encoding of its training rows."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fire_ops.features.cells import Columns
from fire_ops.occurrence.paper.classifier import Classifier, learner_named
from fire_ops.occurrence.paper.encoding import Encoding
from fire_ops.occurrence.search import Parameters


class PaperScorer(NamedTuple):
    """One of the paper's fitted learners, with the encoding of its inputs."""

    learner: str
    encoding: Encoding
    classifier: Classifier

    @classmethod
    def fitter(
        cls, learner: str, points: pd.DataFrame, drivers: Sequence[str]
    ) -> Callable[[Parameters], Self]:
        encoding = Encoding.fit(points, drivers)
        fit = learner_named(learner).fitter(encoding(points), points["fire"].to_numpy())
        return lambda parameters: cls(learner, encoding, fit(parameters))

    def __call__(self, columns: Columns) -> np.ndarray:
        return self.classifier(self.encoding(columns))

    def contributions(self, table: pd.DataFrame) -> pd.DataFrame:
        values = self.classifier.contributions(self.encoding(table), self.encoding.average_rows())
        return self.encoding.merge(values).set_axis(table.index)

    def save(self, folder: Path) -> None:
        (folder / "encoding.json").write_text(json.dumps(self.encoding._asdict()), encoding="utf-8")
        (folder / f"{self.learner}.model").write_bytes(self.classifier.to_bytes())

    @classmethod
    def load(cls, learner: str, folder: Path) -> Self:
        encoding = Encoding(**json.loads((folder / "encoding.json").read_bytes()))
        classifier = learner_named(learner).from_bytes((folder / f"{learner}.model").read_bytes())
        return cls(learner, encoding, classifier)
