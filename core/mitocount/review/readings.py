"""Second readings: another person reviews a signed slide, blind to the first reader's verdicts."""

from mitocount.base.errors import MitocountError
from mitocount.figures.figure import Figure
from mitocount.figures.scan import Scan
from mitocount.results.history import Choices, change_from, locked, revised
from mitocount.results.recounting import detections_alone, with_work_of
from mitocount.results.result import Result


def with_second_in_hand(result: Result, blind: bool) -> Result:
    """One that was set aside goes on with its verdicts, under the terms that are signed now."""
    if not blind:
        return result.but(blind=False)
    if not result.is_signed:
        raise MitocountError(result.slide.name, "a second reading needs a signed first one", "Sign it first")
    done = tuple(each for each in result.second_readings if each.is_signed)
    begun = next((each for each in result.second_readings if not each.is_signed), None)
    scan = with_work_of(begun, result) if begun else detections_alone(result)
    reading = revised(begun, scan, Choices.of(result).but(field_px=begun.field_px if begun else None))
    return result.but(second_readings=(*done, reading), blind=True)


def with_own_classes(result: Result, shown: Scan) -> Result:
    """The first reader's classes, such as Apoptosis, are drawn again after a second reading."""
    classes = {each.id: each.own_class for each in shown.all_figures}

    def named(figures: tuple[Figure, ...]) -> tuple[Figure, ...]:
        return tuple(each.but(own_class=classes.get(each.id)) if each.verdict else each for each in figures)

    return result.but(figures=named(result.figures), figures_outside=named(result.figures_outside))


def with_reading(result: Result, reading: Result) -> Result:
    """The result with a new version of the reading in hand. Signing a second reading ends it."""
    if not result.blind:
        return reading
    # Two readings can be compared only under the same terms.
    if change := change_from(result, result, Choices.of(reading).but(field_px=result.field_px)):
        raise locked(result, f"{change} in a second reading")
    return result.but(second_readings=(*result.second_readings[:-1], reading), blind=not reading.is_signed)
