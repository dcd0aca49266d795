"""The outline that an image's QuPath objects draw."""

from collections.abc import Collection, Sequence

from mitocount.annotations.areas import sorted_areas
from mitocount.annotations.model import Annotation
from mitocount.annotations.regions import Outline, outline_if_any
from mitocount.annotations.roles import ClassRoles, given_roles, merged_roles
from mitocount.results.recounting import unless_same

_SUBJECT = "the annotations"


def outline_in(
    objects: Sequence[Annotation],
    selected_ids: Collection[str] = (),
    tumor_classes: Collection[str] = (),
    class_roles: ClassRoles = None,
) -> Outline | None:
    """The selected areas, else those that mark tumour, else None. Necrosis and the like are cut out."""
    outline = outline_if_any(objects, _SUBJECT, given_roles(class_roles, tumor_classes), selected_ids)
    return outline and outline.but(in_image=True)


def outline_now(
    outline: Outline | None, objects: Sequence[Annotation], class_roles: ClassRoles = None
) -> Outline | None:
    """A result's outline as the objects stand now, which may be redrawn, new or deleted."""
    roles = merged_roles(outline.known_roles if outline else {}, given_roles(class_roles))
    if outline is None:
        return outline_in(objects, class_roles=roles) if _draw_tumor(objects, roles, ()) else None
    selected = outline.object_ids if outline.selected else ()
    if outline.in_image or _draw_tumor(objects, roles, outline.object_ids):
        return unless_same(outline_in(objects, selected, class_roles=roles), outline)
    # It came from a file, so it stands, less what is excluded here.
    given = Annotation(outline.polygon_px, label="Tumor")
    now = unless_same(outline_if_any([given, *objects], _SUBJECT, roles), outline)
    return outline.but(polygon_px=now.polygon_px) if now else outline


def _draw_tumor(objects: Sequence[Annotation], roles: ClassRoles, ids: Collection[str]) -> bool:
    """An area with no known class is no reason to replace what was counted, unless it was counted."""
    areas = sorted_areas(objects, _SUBJECT, given_roles(roles))
    return any(each.role == "tumor" or each.id in ids for each in areas)
