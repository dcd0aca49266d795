"""Detectors that others have published."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Published:
    description: str
    licence: str
    url: str
    architecture: str
    backbone: str
    mpp: float
    tile_px: int  # without the halo
    mitosis_threshold: float
    candidate_threshold: float
    key: str | None = None  # under which the file holds the weights
    unused: tuple[str, ...] = ()  # layers that play no part in detecting


def _fcos(size: str, backbone: str, threshold: float) -> Published:
    url = f"https://github.com/jonas-amme/FCOS_Inference_CLI/releases/download/v1.0.0/FCOS_{size}.ckpt"
    description = f"MIDOG 2025 reference, FCOS_{size}"
    return Published(description, "MIT", url, "fcos", backbone, 0.25, 960, threshold, 0.4, "state_dict")


PUBLISHED = {
    "midog21-retinanet": Published(
        "MIDOG 2021 reference, RetinaNet-DA",
        "none stated",
        "https://github.com/DeepMicroscopy/MIDOG_reference_docker/raw/"
        "c4eb8eab80f589c7fb6ea2ba9bc1c55cb3a7e09e/model_weights/RetinaNetDA.pth",
        "retinanet",
        "resnet18",
        mpp=0.25,
        tile_px=448,
        mitosis_threshold=0.64,
        candidate_threshold=0.4,
        unused=("d3.", "d4.", "d5.", "c5top6.", "p6top7."),
    ),
    "midog25-fcos-18": _fcos("18", "resnet18", 0.584),
    "midog25-fcos-x50": _fcos("x50", "resnext50_32x4d", 0.548),
    "midog25-fcos-x101": _fcos("x101", "resnext101_32x8d", 0.548),
    "kongnet": Published(
        "KongNet, MIDOG 2025 winner",
        "CC-BY-4.0",
        "https://huggingface.co/TIACentre/KongNet_pretrained_weights/resolve/main/KongNet_Det_MIDOG_1.pth",
        "kongnet",
        "tf_efficientnetv2_l",
        mpp=0.5,
        tile_px=448,
        mitosis_threshold=0.99,
        candidate_threshold=0.9,
        key="model",
    ),
}
UNVERIFIED = "loader unverified with the real weights"
