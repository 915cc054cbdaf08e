"""The paper's deep neural network: dense layers with ReLU and dropout, trained by Adam."""

from collections.abc import Callable
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
import optuna
import safetensors.torch
import torch
from torch.nn import functional

from fire_ops.occurrence.paper.classifier import Classifier
from fire_ops.occurrence.search import Parameters

EPOCHS = 20
WIDTHS = (32, 64, 128)


class Network(Classifier):
    """The paper's neural network."""

    TABLE_2: ClassVar = {
        "hidden_layer_sizes": [64, 128],
        "dropout_rate": 0.102,
        "learning_rate": 0.00432,
        "batch_size": 32,
    }

    def __init__(self, tensors: list[torch.Tensor]) -> None:
        """Take each layer's weight and bias in turn."""
        self.tensors = tensors

    @staticmethod
    def space(trial: optuna.Trial) -> Parameters:
        layers = range(trial.suggest_int("layers", 1, 3))
        return {
            "hidden_layer_sizes": [trial.suggest_categorical(f"width_{layer}", WIDTHS) for layer in layers],
            "dropout_rate": trial.suggest_float("dropout_rate", 0.1, 0.5),
            "learning_rate": trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True),
            "batch_size": trial.suggest_categorical("batch_size", (32, 64, 128)),
        }

    @classmethod
    def fitter(cls, rows: np.ndarray, fire: np.ndarray) -> Callable[[Parameters], "Network"]:
        inputs, targets = torch.tensor(rows), torch.tensor(fire, dtype=torch.float32)

        @torch.random.fork_rng(devices=[])
        def fit(parameters: Parameters) -> "Network":
            torch.manual_seed(0)
            sizes = pairwise([rows.shape[1], *parameters["hidden_layer_sizes"], 1])
            network = cls([tensor for size in sizes for tensor in torch.nn.Linear(*size).parameters()])
            optimiser = torch.optim.Adam(network.tensors, parameters["learning_rate"], fused=True)
            for _ in range(EPOCHS):
                for batch in torch.randperm(len(inputs)).split(parameters["batch_size"]):
                    optimiser.zero_grad()
                    log_odds = network._forward(inputs[batch], parameters["dropout_rate"])
                    functional.binary_cross_entropy_with_logits(log_odds, targets[batch]).backward()
                    optimiser.step()
            return network

        return fit

    def _forward(self, values: torch.Tensor, dropout_rate: float = 0) -> torch.Tensor:
        *hidden, last = zip(self.tensors[::2], self.tensors[1::2], strict=True)
        for layer in hidden:
            values = functional.dropout(functional.linear(values, *layer).relu(), dropout_rate)
        return functional.linear(values, *last)[:, 0]

    @torch.no_grad()
    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self._forward(torch.tensor(rows)).numpy()

    def to_bytes(self) -> bytes:
        return safetensors.torch.save({str(place): tensor.data for place, tensor in enumerate(self.tensors)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        tensors = safetensors.torch.load(content)
        return cls([tensors[str(place)] for place in range(len(tensors))])
