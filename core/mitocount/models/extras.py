"""The parts of the install that only training and GPUs need."""

from importlib.util import find_spec
from typing import Literal

from mitocount.base.errors import MitocountError

Extra = Literal["train", "gpu"]

_TORCH = ("torch", "torchvision", "timm")
_PACKAGES = {"gpu": _TORCH, "train": (*_TORCH, "onnxscript", "sklearn")}


def is_installed(extra: Extra) -> bool:
    return all(map(find_spec, _PACKAGES[extra]))


def how_to_install(extra: Extra) -> str:
    return f"Install mitocount again with it; in a clone: pip install '.[{extra}]'"


def require(extra: Extra, purpose: str) -> None:
    """Call it before importing anything that imports torch."""
    if not is_installed(extra):
        raise MitocountError(purpose, f"it needs the '{extra}' extra", how_to_install(extra))
