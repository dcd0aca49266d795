"""`model.json`, which says what a model folder's weights are and how to use them."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from mitocount.base.documents import Document, Record
from mitocount.models.peaks import STRIDE_PX, logit, sigmoid

Share = Annotated[float, Field(ge=0, le=1)]


class Stage(Record):
    """One network. Its weights are `<stage>.safetensors`, and `<stage>.onnx` is its graph without them."""

    architecture: str
    backbone: str = Field(pattern=r"^\w[\w.]*$")  # a plain name: timm would fetch from a prefixed one
    sha256: str
    graph_sha256: str | None = None
    eight_bit: bool = False  # the graph holds 8-bit weights of its own


class Judging(Record):
    """How a second network judges the first one's finds, from a patch around each."""

    least_score: Share  # of the first network, below which a find is dropped unseen
    patch_px: int = Field(ge=STRIDE_PX, le=256)
    views: int = Field(ge=1, le=8)  # turns and flips to average
    # The first view alone decides a find that it scores outside this range.
    doubtful: tuple[Share, Share] = (0, 1)
    # A logistic regression gives the final score from the two logits.
    detector_weight: float = 0
    judge_weight: float = 1
    bias: float = 0
    # The weight of its second logit in the chance of being atypical, and a bias.
    # None if it learnt no subtypes.
    atypical: tuple[float, float] | None = None
    features: int = Field(0, ge=0)  # that follow the two logits in its maps


class Correction(Record):
    """A last step of scoring, fitted to one laboratory's verdicts. The thresholds apply after it."""

    weights: tuple[float, ...] = ()  # of the judge's features
    scale: float = Field(1, gt=0)
    bias: float = 0

    def of(self, logits: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
        shift = features @ self.weights if self.weights and features is not None else 0
        return self.scale * logits + shift + self.bias

    def score_before(self, score: float) -> float:
        """Of a find without features."""
        return float(sigmoid((logit(np.array(score)) - self.bias) / self.scale))


class ModelConfig(Document):
    name: str = Field(pattern=r"^\w[\w.-]{0,63}$")
    licence: str
    description: str = ""
    mpp: float = Field(ge=0.1, le=1)
    tile_px: int = Field(704, ge=64, le=2048, multiple_of=STRIDE_PX)
    halo_px: int = Field(32, ge=STRIDE_PX, le=256, multiple_of=STRIDE_PX)  # context read around each tile
    mitosis_threshold: Share
    candidate_threshold: Share
    false_alarms_per_mm2: float | None = Field(None, ge=0)  # the most that validation leaves likely
    detector: Stage
    judge: Stage | None = None
    judging: Judging | None = None
    correction: Correction = Correction()
    learnt_from: tuple[str, ...] = ()  # digests of the cases, so that it is not scored on them
    validation: dict[str, float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.candidate_threshold > self.mitosis_threshold:
            raise ValueError("candidate_threshold is above mitosis_threshold")
        if (self.judge is None) != (self.judging is None):
            raise ValueError("judge and judging go together")
        if len(self.correction.weights) not in (0, self.judging.features if self.judging else 0):
            raise ValueError("the correction's weights do not fit the judge")
        return self
