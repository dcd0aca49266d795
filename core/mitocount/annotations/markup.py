"""What the XML formats share."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from mitocount.base.errors import MitocountError
from mitocount.base.files import reading


def read_xml(path: Path) -> Element:
    try:
        with reading(path):
            root: Element = ElementTree.fromstring(path.read_bytes().lstrip())
    except DefusedXmlException as error:
        raise MitocountError(
            path, "it declares XML entities, which are never expanded", "Remove its DOCTYPE"
        ) from error
    except ParseError as error:
        where = "it breaks off or is garbled at line {}, column {}".format(*error.position)
        raise MitocountError(path, f"it is not valid XML: {where}", "Export it again") from error
    except (LookupError, ValueError) as error:
        raise MitocountError(
            path, "it is not valid XML: its encoding is unknown", "Save it as UTF-8"
        ) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def vertex(element: Element) -> tuple[float, float]:
    """Some locales write decimal commas."""
    x, y = (float(element.get(axis, "").replace(",", ".")) for axis in "XY")
    return x, y
