"""Records of the fires that lines started, and of how large fires grew."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from fire_ops.config.base import Period, Section, TableFiles, Tables, shorthand_for

Values = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]


class Condition(Section):
    """What a column must hold for its row to count."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    one_of: Values = ()
    at_least: float | None = None
    below: float | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.one_of and self.at_least is None and self.below is None:
            raise ValueError("give a value, a list of values, at_least or below")
        return self


class Records(TableFiles, Period):
    """Fire records, which of their rows count, and the period in which they hold every such fire."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    causes: Values = ()
    where: dict[str, Annotated[Condition, shorthand_for("one_of")]] = Field(default_factory=dict)


class LineFireSettings(Records):
    """The fires that lines started. Without a network they can test a model, and train none."""

    network: Tables | None = None
    """The lines on which the records were counted: line files, or a table of km by place."""
    shutoffs: Tables | None = None
    describes: str = "the region's lines"

    @model_validator(mode="after")
    def _shutoffs_have_a_network(self) -> Self:
        if self.shutoffs and not self.network:
            raise ValueError("shutoffs need a network")
        return self


class FireSizeSettings(Records):
    """Every fire from some size upward, with its area."""

    least_area_ha: float = Field(ge=0, lt=100)
    area_unit: Literal["ha", "acre", "km2", "m2", "mu"] | None = None
    """For a column whose header does not say it."""
