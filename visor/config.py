"""Every choice that shapes a run."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from hazesynth._runtime.validation import Flag, Model, Number, Positive, Share, Whole


class KernelSettings(Model):
    """For the method `ordinal`. The defaults suit one camera."""

    # Of each of the backbone's feature groups in the distance between images; by default the backbone's own.
    importances: tuple[Annotated[Number, Field(ge=0)], ...] | None = None
    relevance_power: Number = Field(default=2.0, ge=0, le=8)  # of a feature's correlation with the label
    sharpness: Positive = 0.18  # two unrelated images have a squared distance of about twice this
    ridge: Positive = 0.15
    dimensions: Whole = Field(default=192, ge=1, le=4096)
    centres: Whole = Field(default=2048, ge=1, le=16384)  # with more rows, the solution is Nyström's
    fog_share: Number = Field(default=1.0, gt=0, le=1)  # fog is weighted up as if at most this share had it


class Settings(Model):
    """Make these with `visor.preset`. A run resumes only with the settings that it began with."""

    preset: str  # where the values came from; nothing depends on it
    backbone: str
    method: str
    weights: str | None = None  # a pretrained backbone's: a name on huggingface.co, or a folder
    backbone_options: dict[str, Any] = Field(default_factory=dict)  # the fields of the backbone's `Options`
    frozen: Flag = False  # whether a pretrained trunk stays as it is, so that its features can be cached
    init: str | None = None  # the run whose weights this one starts from
    seed: Whole = Field(0, ge=0, lt=2**63)

    epochs: Whole = Field(ge=1, le=100_000)
    least_steps: Whole = Field(0, ge=0, le=10**9)  # a small set gets more epochs, so that it takes this many steps
    most_steps: Whole | None = Field(None, ge=1)  # a large set stops here, though never within its first epoch
    batch_size: Whole = Field(ge=2, le=1024)

    learning_rate: Number = Field(ge=1e-9, le=1)  # the schedule's peak
    schedule: Literal["linear", "step"] = "linear"  # a rise and a straight fall to zero, or × 0.9 every 5 epochs
    warm_up: Share = 0.05  # the share of the steps over which the linear schedule rises
    adam_betas: tuple[Share, Share] = (0.9, 0.999)
    weight_decay: Number = Field(0.05, ge=0, le=1)
    clip_norm: Positive | None = None  # the greatest norm of a step's gradient

    validation_share: Number = Field(0.1, ge=0, le=0.5)  # the share held out; with none, the last epoch is kept
    train_fraction: Number = Field(1.0, ge=0.001, le=1)
    mirror: Flag = True
    fresh_fog: Flag = False
    cached_copies: Whole = Field(1, ge=1, le=100)  # of each image in a frozen run: itself, then augmented ones

    cluster_weight: Number = Field(0.001, ge=0, le=1000)  # the paper's λ
    pair_scale: Positive = 1.0  # multiplies the scores in the pairwise loss
    neighbours: Whole = Field(5, ge=1, le=1000)  # the paper's k
    anchors: Number = Field(0.1, ge=0, le=1)  # the share of training images whose β the map may see
    remember_scenes: Flag = False
    kernel: KernelSettings = KernelSettings()

    def __hash__(self) -> int:
        return hash(self.model_dump_json(exclude={"backbone_options"}))

    def step_count(self, steps_an_epoch: int) -> int:
        """How many steps the whole run takes."""
        steps = steps_an_epoch * max(self.epochs, math.ceil(self.least_steps / steps_an_epoch))
        return min(steps, max(self.most_steps, steps_an_epoch)) if self.most_steps else steps
