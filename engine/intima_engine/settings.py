"""The choices that a user has over the method."""

from dataclasses import dataclass
from typing import Literal, get_args

from intima_engine.errors import InputError
from intima_engine.frame import require_within

Model = Literal["default", "paper"]
Mixture = Literal["gamma", "exponential"]


@dataclass(frozen=True, slots=True)
class Settings:
    """How a stream or a file is analysed."""

    model: Model = "default"
    """`paper` is the 2009 method as published: the baseline, which is slow and needs points."""

    mixture: Mixture = "gamma"
    """The intensity's components: `gamma` is a Nakagami envelope, `exponential` a Rayleigh one."""

    seed: int = 0
    """With a frame's `seq`, fixes every random number of its step."""

    def __post_init__(self) -> None:
        for name, choices in (("model", get_args(Model)), ("mixture", get_args(Mixture))):
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} is {value!r}; it must be {' or '.join(choices)}")
        require_within("seed", self.seed, (0, 2**32 - 1))
