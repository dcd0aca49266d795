"""Compare two annotators' files, folders or projects: python compare_annotators.py A B MPP MERGED_FILE"""

import sys

from mitocount.agreement.measures import agree
from mitocount.agreement.merging import merge
from mitocount_bridge.projects import open_study

first, second, mpp, out = sys.argv[1:]
study = open_study([first, second], mpp=float(mpp))
found = agree(study)
for name, count, percent in zip(found.annotators, found.counts, found.percent, strict=True):
    print(f"{name}: {found.agreed} of {count} agreed ({percent} %)")
merged = merge(study, out)
print(f"{merged.kept} kept and {merged.disputed} disputed", *merged.notes, sep="\n")
