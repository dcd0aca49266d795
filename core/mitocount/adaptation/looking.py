"""Looking at a reviewed slide again: for its figures' features, or for the figures of another model."""

from collections import Counter
from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import KDTree

from mitocount.adaptation.evidence import Evidence, evidence_of, logits_of
from mitocount.annotations.regions import tumor_tissue
from mitocount.base.geometry import union_of_cells
from mitocount.base.threads import in_threads
from mitocount.datasets.marks import near
from mitocount.detection.detector import Detector
from mitocount.detection.scanning import extend_scan, model_info
from mitocount.detection.tiles import Lattice, Tile
from mitocount.figures.figure import positions_px, scores_of
from mitocount.figures.matching import match_points
from mitocount.models.folder import Model, load_model
from mitocount.results.result import Result
from mitocount.slides.source import PixelSource
from mitocount.slides.stain import MOST_GAIN, gain_for, glass_color, strengthened

Box = tuple[np.ndarray, tuple[int, int], float]  # as `PixelSource.read` takes it

MOST_SAMPLED = 200  # of a slide's judged figures, and as many of the rest
_JUDGED_TILES, _OTHER_TILES = 24, 16
_STAIN_PX = 512


def boxes_wanted(result: Result, model: str | Model | None = None) -> list[Box]:
    """All that `adapt` may read beside the overview, for a client that sends pixels on request."""
    model = load_model(model)
    if result.model.sha256 != model.sha256:
        lattice = Lattice.of(model.config)
        return [(lattice.corner_um(tile), lattice.size, lattice.mpp) for tile in _tiles(result, lattice)]
    slide = sampled(evidence_of(result))
    return (
        [_stain_box(slide, model), *_boxes(slide.xy_um, model)]
        if has_features(model) and len(slide.xy_um)
        else []
    )


def has_features(model: Model) -> bool:
    return bool(model.config.judging and model.config.judging.features)


def sampled(slide: Evidence, most: int = MOST_SAMPLED) -> Evidence:
    """The judged first. A smaller sample is a part of a larger one."""
    rng, parts, weights = np.random.default_rng(0), [], []
    # The weak figures are the most, and matter least to the threshold.
    for kind, share in (
        (slide.judged, 1),
        (~slide.judged & slide.called, 0.5),
        (~slide.judged & ~slide.called, 0.5),
    ):
        parts.append(rng.permutation(np.flatnonzero(kind))[: max(1, int(share * most))])
        weights += [kind.sum() / max(len(parts[-1]), 1)] * len(parts[-1])
    return slide.rows(np.concatenate(parts), np.array(weights))


def features_at(source: PixelSource, slide: Evidence, chosen: np.ndarray, detector: Detector) -> np.ndarray:
    """What the judge's last layer sees of the chosen figures."""
    cascade = replace(detector.cascade, judging=detector.cascade.judging.but(views=1))

    # Pale stain is restored before the networks see it, as it is in a count.
    glass, xy_um = glass_color(source.overview), slide.xy_um[chosen]
    gain = min(gain_for(source.read(*_stain_box(slide, detector.model)), glass), MOST_GAIN)

    def patch(box: Box) -> np.ndarray:
        return strengthened(source.read(*box), glass, gain) if gain > 1 else source.read(*box)

    def features(part: np.ndarray) -> np.ndarray:
        patches = np.stack([patch(box) for box in _boxes(part, detector.model)])
        return cascade.weigh(patches, np.zeros(len(part))).features

    parts = [xy_um[start : start + 32] for start in range(0, len(xy_um), 32)]
    return np.vstack([np.empty((0, cascade.judging.features)), *in_threads(features, parts)])


def _stain_box(slide: Evidence, model: Model) -> Box:
    return slide.xy_um[0] - _STAIN_PX / 2 * model.config.mpp, (_STAIN_PX, _STAIN_PX), model.config.mpp


def _boxes(xy_um: np.ndarray, model: Model) -> list[Box]:
    config = model.config
    side = config.judging.patch_px if config.judging else 0
    return [
        (corner, (side, side), config.mpp) for corner in (np.rint(xy_um / config.mpp) - side / 2) * config.mpp
    ]


def detected_again(result: Result, source: PixelSource, detector: Detector) -> Evidence:
    """For a result that another model counted. Where the verdicts are, and a sample of the rest."""
    size, step_um, config = result.pixel_size, detector.lattice.step_um, detector.model.config
    tiles = _tiles(result, detector.lattice)
    # Shrunk, so that rounding brings in no neighbour.
    looked_px = size.to_px(union_of_cells(np.array(list(tiles)), step_um).buffer(-1))
    blank = result.with_figures(()).but(model=model_info(detector.model), scanned_px=shapely.MultiPolygon())
    figures = extend_scan(blank, source, detector, looked_px).figures
    xy_um, scores = positions_px(figures) * size.um, scores_of(figures)
    unsure_um = positions_px(each for each in result.figures if each.verdict == "unsure") * size.um
    kept = shapely.intersects_xy(_countable_px(result), xy_um / size.um) & ~near(xy_um, unsure_um)
    xy_um, scores, old = xy_um[kept], scores[kept], evidence_of(result)

    pairs = match_points(old.xy_um, xy_um)
    new = np.delete(np.arange(len(xy_um)), pairs[:, 1])
    now = np.r_[np.full(len(old.xy_um), np.nan), scores[new]]
    now[pairs[:, 0]] = scores[pairs[:, 1]]
    places = np.vstack([old.xy_um, xy_um[new]])
    weights = np.array(
        [tiles.get((column, row), 0) for column, row in (places // step_um).astype(int).tolist()]
    )
    around = old.surroundings[KDTree(old.xy_um).query(xy_um[new])[1]]
    # What a model did not list lies somewhere below its candidates.
    return Evidence(
        places,
        np.nan_to_num(logits_of(now), nan=float(logits_of(config.candidate_threshold)) - 1),
        ~np.isnan(now),
        now >= config.mitosis_threshold,
        np.r_[old.shown, np.full(len(new), logits_of(result.model.candidate_threshold) - 1)],
        np.vstack([old.surroundings, around]),
        np.r_[old.verdicts, np.full(len(new), np.nan)],
        weights,
    ).rows(weights > 0)


def _countable_px(result: Result) -> shapely.Geometry:
    tumor_px = tumor_tissue(result.slide.name, result.tissue_px, result.region.outline)
    return tumor_px.difference(shapely.union_all(list(result.left_out_px.values())))


def _tiles(result: Result, lattice: Lattice) -> dict[Tile, float]:
    """With how many tiles each stands for."""
    every = lattice.touching(result.pixel_size.to_um(_countable_px(result)), shapely.MultiPolygon())
    judged_um = positions_px(each for each in result.figures if each.verdict) * result.pixel_size.um
    verdicts = Counter(map(tuple, (judged_um // lattice.step_um).astype(int).tolist()))
    tiles = {
        tile: 1.0
        for tile in sorted(every, key=lambda each: -verdicts[each])[:_JUDGED_TILES]
        if verdicts[tile]
    }
    rest = [tile for tile in every if tile not in tiles]
    drawn = np.random.default_rng(0).permutation(len(rest))[:_OTHER_TILES]
    return tiles | {rest[index]: len(rest) / len(drawn) for index in drawn}
