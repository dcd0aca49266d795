"""Count every image of a QuPath project: python count_project.py PROJECT TABLES_FOLDER"""

import sys

from mitocount.results.wording import count_text
from mitocount_bridge.projects import count_project, write_tables

project, folder = sys.argv[1:]
outcomes = count_project(project)
for each in outcomes:
    print(each.image.name, each.error or f"{count_text(each.result)} ({each.result.status})")
write_tables(outcomes, folder)
