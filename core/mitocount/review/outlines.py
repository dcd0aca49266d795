"""The outline that an image's QuPath objects draw."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from mitocount.annotations.classes import meaning
from mitocount.annotations.model import Annotation
from mitocount.annotations.regions import UNCLASSIFIED, Outline, drawn_areas, outline_of
from mitocount.base.errors import MitocountError

_SUBJECT = "the annotations"
_SELECTED = "selected annotations"


def outline_in(
    objects: Sequence[Annotation], selected_ids: Collection[str] = (), tumor_classes: Collection[str] = ()
) -> Outline | None:
    """The selected areas, else those that mark tumour, else None. Necrosis and the like are cut out."""
    areas = drawn_areas(objects)
    excluded = [each for each in areas if meaning(each.label or "") == "excluded"]
    selected = [each for each in areas if each.id in selected_ids and meaning(each.label or "") != "excluded"]
    if selected:
        picked = [replace(each, label=_SELECTED) for each in selected]
        return outline_of(picked + excluded, _SUBJECT, [_SELECTED]).but(selected=True)
    if any(each.id in selected_ids for each in excluded):
        raise MitocountError(
            "the selection", "it holds only areas that are never counted", "Select the tumour, or nothing"
        )
    if tumor_classes or any(not each.label or meaning(each.label) == "tumor" for each in areas):
        return outline_of(areas, _SUBJECT, tumor_classes)
    return None


def outline_now(outline: Outline | None, objects: Sequence[Annotation]) -> Outline | None:
    """The outline as its objects stand now. One that was not drawn in this image stays as it is."""
    if outline is None or not any(each.id in outline.object_ids for each in drawn_areas(objects)):
        return outline
    if outline.selected:
        return unless_same(outline_in(objects, outline.object_ids), outline)
    own_classes = [label for label in outline.tumor_classes if meaning(label) != "tumor"]
    classes = outline.tumor_classes if own_classes and own_classes != [UNCLASSIFIED] else ()
    return unless_same(outline_in(objects, (), classes), outline) or outline


def unless_same(new: Outline | None, old: Outline | None) -> Outline | None:
    """The old shape where the new one differs by rounding alone, which must not undo a review."""
    if not (new and old):
        return new
    now, before = new.polygon_px, old.polygon_px
    is_same = now == before or now.symmetric_difference(before).area < 0.02 * before.length
    return new.but(polygon_px=before) if is_same else new
