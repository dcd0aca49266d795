"""A drawn slide, for trying the product with no data. It says nothing about accuracy."""

from pathlib import Path

import cv2
import numpy as np
import shapely

from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from mitocount.base.files import drafting, write_files
from mitocount.slides.pyramid import write_image

MPP = 0.5
_GLASS, _STROMA, _CYTOPLASM = (244, 243, 246), (232, 172, 203), (206, 146, 192)
_NUCLEUS, _MEMBRANE, _CHROMOSOME = (158, 112, 178), (108, 68, 146), (58, 24, 92)
_CELL_PX = 26
_FINE = 4  # OpenCV draws on sixteenths of a pixel


def write_demo(folder: Path, size_mm: tuple[float, float] | None = None, seed: int = 0) -> tuple[Path, Path]:
    """Write a slide and its tumour outline, and return their paths."""
    # The demo itself is so active that false alarms could not explain its score.
    pixels, tumor, _ = draw_tissue(size_mm, seed) if size_mm else draw_tissue((3.2, 2.4), seed, activity=3)
    slide, outline = folder / "demo.tif", folder / "tumor.geojson"
    write_files({outline: format_geojson([Annotation(tumor, label="Tumor", color=(200, 0, 0))])})
    with drafting(slide) as draft:
        write_image(draft, pixels, MPP)
    return slide, outline


def draw_tissue(
    size_mm: tuple[float, float], seed: int = 0, activity: float = 1
) -> tuple[np.ndarray, shapely.Polygon, np.ndarray]:
    """The pixels, the tumour and the mitoses, which gather toward one side."""
    rng = np.random.default_rng(seed)
    size = np.rint(np.multiply(size_mm, 1000 / MPP)).astype(int)
    tissue, tumor = _blob(size, 0.45, rng), _blob(size, 0.39, rng)
    pixels = np.full((size[1], size[0], 3), _GLASS, np.uint8)
    for area, colour in ((tissue, _STROMA), (tumor, _CYTOPLASM)):
        cv2.fillPoly(pixels, [shapely.get_coordinates(area).astype(np.int32)], colour)

    cells: np.ndarray = np.stack(np.meshgrid(*(np.arange(0, side, _CELL_PX) for side in size)), -1).reshape(
        -1, 2
    )
    cells = cells + rng.uniform(-6, 6, cells.shape)
    in_tumor = shapely.contains_xy(tumor, cells)
    for centre in cells[~in_tumor & shapely.contains_xy(tissue, cells)]:
        is_nucleus = rng.random() < 0.3
        _ellipse(
            pixels,
            centre,
            (9, 2) if is_nucleus else (22, 1.5),
            rng.normal(30, 15),
            _NUCLEUS if is_nucleus else _GLASS,
        )
    cells = cells[in_tumor]
    closeness = np.exp(-np.square((cells - size * (0.64, 0.45)) * MPP / 450).sum(1) / 2)
    dividing = rng.random(len(cells)) < activity * (1.5 + 11 * closeness) * (_CELL_PX * MPP / 1000) ** 2
    for centre in cells[~dividing]:
        _nucleus(pixels, centre, rng)
    for centre in cells[dividing]:
        _mitosis(pixels, centre, rng)

    grain = cv2.GaussianBlur(rng.normal(0, 13, (512, 512)), (0, 0), 0.9).round().astype(np.int8)
    grain = np.tile(grain, -(-size[::-1] // 512))[: size[1], : size[0]]
    grain[pixels[..., 1] == _GLASS[1]] = 0
    return (
        cv2.add(cv2.GaussianBlur(pixels, (0, 0), 0.6), cv2.merge([grain] * 3), dtype=cv2.CV_8U),
        tumor,
        cells[dividing],
    )


def _blob(size: np.ndarray, radius: float, rng: np.random.Generator) -> shapely.Polygon:
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    waves = 1 + sum(0.02 * np.sin(k * angles + rng.uniform(0, 6)) for k in (2, 3, 5))
    return shapely.Polygon(
        (size * (0.5 + radius * (waves * np.array([np.cos(angles), np.sin(angles)])).T)).round()
    )


def _ellipse(
    pixels: np.ndarray, centre: np.ndarray, radii: tuple[float, float], angle: float, colour: tuple[int, ...]
) -> None:
    x, y, a, b = (round(value * 2**_FINE) for value in (*centre.tolist(), *radii))
    cv2.ellipse(pixels, (x, y), (a, b), angle, 0, 360, colour, -1, cv2.LINE_AA, _FINE)


def _nucleus(pixels: np.ndarray, centre: np.ndarray, rng: np.random.Generator) -> None:
    long, short, angle = rng.uniform((7, 5.5, 0), (10, 7.5, 180))
    _ellipse(pixels, centre, (long, short), angle, _MEMBRANE)
    _ellipse(pixels, centre, (long - 1.2, short - 1.2), angle, _NUCLEUS)
    _ellipse(pixels, centre + rng.normal(0, 1.5, 2), (1, 1), 0, _MEMBRANE)


def _mitosis(pixels: np.ndarray, centre: np.ndarray, rng: np.random.Generator) -> None:
    """A metaphase plate: hairy chromosomes in pale cytoplasm, with no membrane."""
    angle = rng.uniform(0, 180)
    _ellipse(pixels, centre, (15, 13), angle, (216, 166, 204))
    along = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    for place in np.linspace(-7, 7, 16):
        arm = (rng.uniform(2, 4.5), 0.6)
        _ellipse(
            pixels, centre + place * along + rng.normal(0, 1, 2), arm, angle + rng.normal(90, 30), _CHROMOSOME
        )
