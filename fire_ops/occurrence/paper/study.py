"""The paper's experiment once its folds have run: selection, refit and the external test (sections 4.1, 4.2)."""

from collections.abc import Mapping, Sequence

import pandas as pd

from fire_ops.occurrence.paper import nested
from fire_ops.occurrence.paper.scorer import PaperScorer

EXPLAINED_ROWS = 600


class Study:
    """The results of the occurrence paper's comparison of learners."""

    def __init__(
        self,
        folds: Mapping[str, Sequence[nested.OuterFold]],
        train: pd.DataFrame,
        test: pd.DataFrame,
        drivers: Sequence[str],
    ) -> None:
        self.folds, self.train, self.test, self.drivers = folds, train, test, drivers
        self.winner = nested.winner(folds)
        self.scorer = PaperScorer.fitter(self.winner, train, drivers)(nested.optimum(folds[self.winner]))
        self.test_log_odds = self.scorer(test)

    def fold_metrics(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"model": name, "years": " ".join(map(str, fold.years)), **fold.metrics}
            | {"cpu_seconds": fold.cpu_seconds}
            for name, folds in self.folds.items()
            for fold in folds
        )

    def metrics(self) -> pd.DataFrame:
        """Return Table 3, and below it the winner's external test."""
        by_model = self.fold_metrics().drop(columns="years").groupby("model", sort=False)
        table = by_model.mean().assign(
            auc_sd=by_model["auc"].std(), cpu_seconds=by_model["cpu_seconds"].sum()
        )
        external = nested.metrics(self.test["fire"].to_numpy(), self.test_log_odds)
        parts = {"nested": table, "external": pd.DataFrame(external, [self.winner])}
        return pd.concat(parts, names=["evaluation", "model"])

    def consistency(self) -> tuple[float, float, float]:
        """Return the external AUC, and the nested mean less and plus one standard deviation."""
        table = self.metrics()
        mean, spread = table.loc[("nested", self.winner), ["auc", "auc_sd"]]
        return table.loc[("external", self.winner), "auc"], mean - spread, mean + spread

    def explained(self) -> pd.DataFrame:
        return self.test.sample(min(EXPLAINED_ROWS, len(self.test)), random_state=0)
