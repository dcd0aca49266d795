"""Make a dataset for `mitocount train` from a project: python export_training_set.py PROJECT DATASET_FOLDER

It needs four cases or more, named in the images' metadata, with every mitosis in the tumour marked.
"""

import sys
from pathlib import Path

from mitocount.datasets.cutting import Cutting
from mitocount.datasets.making import make_dataset
from mitocount_bridge.training.sources import gather

project, folder = map(Path, sys.argv[1:])
sources, notes = gather([project])
notes += make_dataset(sources, folder, Cutting(complete="tumor"))
print(f"Wrote {folder}", *notes, sep="\n")
