"""QuPath projects. Java starts when the first one is opened, not on import."""

from mitocount_bridge.projects.counters import LocalCounter, ServerCounter
from mitocount_bridge.projects.counting import count_project
from mitocount_bridge.projects.creating import add_slides, create_project
from mitocount_bridge.projects.exporting import export_annotations
from mitocount_bridge.projects.importing import import_annotations
from mitocount_bridge.projects.project import Image, Project, open_project
from mitocount_bridge.projects.reading import AnnotatedImage, annotated_images, open_study
from mitocount_bridge.projects.results import Outcome, read_result, read_results, write_result
from mitocount_bridge.projects.tables import write_tables

__all__ = [
    "AnnotatedImage",
    "Image",
    "LocalCounter",
    "Outcome",
    "Project",
    "ServerCounter",
    "add_slides",
    "annotated_images",
    "count_project",
    "create_project",
    "export_annotations",
    "import_annotations",
    "open_project",
    "open_study",
    "read_result",
    "read_results",
    "write_result",
    "write_tables",
]
