"""The kinds of line in the catalog. They import no science, so that Dagster's definitions load at once."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar, overload

from fire_ops.config import Region

Made = TypeVar("Made")


@dataclass(eq=False)
class Entry(Generic[Made]):
    """A product. As an attribute of a pipeline, it gives that product with its inputs, made on first use."""

    maker: str
    """The class, as `MODULE:CLASS` under `fire_ops.products`."""
    group: str
    inputs: tuple["Entry[Any]", ...]
    description: str
    daily: bool = True
    model: str | None = None
    """The kind of model whose champion it is made with."""
    built_in: tuple[str, ...] = ()
    """Further kinds of model that it uses, whose built-in form stands in while there is no champion."""
    optional: bool = False
    """A night without it says so, but does not fail."""
    when: Callable[[Region], object] = lambda _: True
    """Whether a region has it."""
    asset: Callable[[Region], str] | None = None
    """Its asset's name, where that is not the product's."""
    name: str = field(init=False)

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, pipeline: None, _owner: type) -> Self: ...
    @overload
    def __get__(self, pipeline: object, _owner: type) -> Made: ...
    def __get__(self, pipeline: Any, _owner: type) -> Self | Made:
        if pipeline is None:
            return self
        inputs = {entry.name: getattr(pipeline, entry.name) for entry in self.inputs}
        product = pkgutil.resolve_name(f"fire_ops.products.{self.maker}")(
            self.name, pipeline.context, **inputs
        )
        return vars(pipeline).setdefault(self.name, product)

    def inputs_in(self, region: Region) -> list["Entry[Any]"]:
        """Return those of its inputs that the region has."""
        return [entry for entry in self.inputs if entry.when(region)]

    @property
    def kinds(self) -> tuple[str, ...]:
        """Every kind of model that it uses itself."""
        return (self.model, *self.built_in) if self.model else self.built_in

    @property
    def models(self) -> set[str]:
        """The kinds of model without whose champions it or its inputs cannot be made."""
        return {kind for entry in self.inputs for kind in entry.models} | (
            {self.model} if self.model else set()
        )


@dataclass(frozen=True)
class Model:
    """A kind of model. Its module under `fire_ops.training` has `train` and `unfinished_labels`."""

    kind: str
    inputs: tuple[Entry[Any], ...]
    reader: str
    """The class that loads a version's files, as `MODULE:CLASS` under `fire_ops`."""
    library: str
    description: str
    when: Callable[[Region], object] = lambda _: True
    needs: str = ""
    """What a region file must have for that."""
    optional: bool = False
    """No region asks for it, so its built-in form stays without an error if the module finds a `shortfall`."""

    @property
    def training(self) -> Any:
        """That module, which is slow to import."""
        return pkgutil.resolve_name(f"fire_ops.training.{self.kind}")
