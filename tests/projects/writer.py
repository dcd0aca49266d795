"""Saves an image again and again, for the tests and the benchmark that kill it.

Each save adds one point named after its number, so that any lost or torn save shows.
"""

import sys

import shapely

from mitocount.annotations.model import Annotation
from mitocount_bridge.projects import open_project

image = open_project(sys.argv[1]).images[0]
while True:
    with image.edit() as data:
        number = sum(each.label == "Saved" for each in data.objects(cells=False)) + 1
        data.add([Annotation(shapely.Point(number, 1), "Saved", str(number))])
        print("saving", number, flush=True)
    print("saved", number, flush=True)
