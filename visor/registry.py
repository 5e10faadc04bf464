"""The names of backbones and methods. A class is imported on first use, so that `--help` loads no torch."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Generic, TypeVar

from hazesynth.errors import InputError

if TYPE_CHECKING:
    from .backbones import Backbone
    from .methods import Method

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """The built-in classes of one kind, and those that the caller has passed in.

    A run stores only a name, and no name leads to an import, so a stranger's run cannot run code.
    """

    def __init__(self, kind: str, **built_in: str) -> None:
        self._kind, self._built_in = kind, built_in
        self._own: dict[str, type[Part]] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._built_in)

    def __getitem__(self, name: str) -> type[Part]:
        if name in self._built_in:
            return resolve_name(f"visor.{self._kind}s.{self._built_in[name]}")
        self.require(name)
        return self._own[name]

    def require(self, name: str, own: type[Part] | None = None) -> None:
        """Refuse a name that is not known. `own` is the caller's class for it, if any."""
        if own and self.name_of(own) != name:
            raise InputError(f"the {self._kind} is {name}, not {own.__name__}")
        if name not in self._built_in and name not in self._own:
            raise InputError(
                f"{self._kind} must be one of {', '.join(self)}, not {name!r}; "
                f"for one of your own, pass its class as {self._kind}= to visor.preset or visor.load"
            )

    def name_of(self, part: str | type[Part]) -> str:
        """The name for a run's settings. A class of the caller's own is registered under its `__name__`."""
        if not isinstance(part, type):
            return part
        if not issubclass(part, resolve_name(f"visor:{self._kind.title()}")):
            raise InputError(f"{self._kind} {part.__name__} must derive from visor.{self._kind.title()}")
        if part.__name__ in self._built_in:
            raise InputError(f"{self._kind} {part.__name__}: a built-in one has that name")
        self._own[part.__name__] = part
        return part.__name__


BACKBONES: Registry["Backbone"] = Registry(
    "backbone",
    ferm="vgg:Ferm",
    vgg16="vgg:Vgg16",
    alexnet="classic:AlexNet",
    scnn="classic:Scnn",
    visnet="classic:VisNet",
    tiny="light:Tiny",
    small="light:Small",
    fognet="light:FogNet",
    resnet18="resnet:ResNet18",
    dinov2="dinov2:Dinov2",
    dinov2_pooled="pooled:PooledDinov2",
)
METHODS: Registry["Method"] = Registry(
    "method",
    visor="pairwise:VisorNet",
    classification="classes:Classification",
    mocnn="classes:Mocnn",
    cnnpor="classes:Cnnpor",
    regression="regression:Regression",
    interval="regression:Interval",
    absolute="regression:Absolute",
    ordinal="ordinal:Ordinal",
)
PAPER_METHODS = ("visor", "classification", "mocnn", "cnnpor", "regression")
