"""Narrowing the cases criterion by criterion, with a record of who was left out and why."""

from dataclasses import dataclass, field

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.base.text import listed
from mitocount.survival.findings import LeftOut, Step
from mitocount.survival.records import Records, match


@dataclass
class Inclusion:
    records: Records
    steps: list[Step] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, counted: Records, clinical: Records | None) -> "Inclusion":
        """Starts from every case of either table."""
        inclusion = cls(counted)
        if clinical is None:
            inclusion.steps.append(Step(criterion="All cases", included=len(counted.cases), excluded=0))
            inclusion.require("With a case id", {"no case id": np.array(counted.cases) == ""}, "--case")
        else:
            inclusion._join(clinical)
        return inclusion

    def require(
        self, criterion: str, faults: dict[str, np.ndarray], option: str, *, always: bool = False
    ) -> None:
        """Leave out the cases with any fault. A criterion that all meet is listed only if `always`."""
        faulty = np.any(list(faults.values()), axis=0)
        gone = [
            LeftOut(case=_name(self.records, row), reason="; ".join(f for f in faults if faults[f][row]))
            for row in np.flatnonzero(faulty).tolist()
        ]
        self.records = self.records.take(np.flatnonzero(~faulty).tolist())
        if not self.records.cases:
            raise MitocountError(
                self.records.tables[0].path,
                f"no case meets the criterion {criterion!r}: "
                + listed((f"{each.case} ({each.reason})" for each in gone), 3),
                f"Check {option}",
            )
        if gone or always:
            self._record(criterion, gone)

    def _join(self, clinical: Records) -> None:
        counted = self.records
        pairs = match(counted.cases, clinical.cases)
        if not pairs:
            ids = [
                f"{side.id_heading!r} of {side.tables[0].path.name} holds "
                + listed(filter(None, side.cases), 3)
                for side in (counted, clinical)
            ]
            raise MitocountError(
                clinical.tables[0].path,
                f"no case is in both tables: {ids[0]}, and {ids[1]}",
                "Name the columns that hold the same ids with --case and --clinical-case. "
                "A batch takes the ids from --cases",
            )
        gone = []
        for side, rows, other in ((counted, pairs, clinical), (clinical, set(pairs.values()), counted)):
            reason = f"not in {other.tables[0].path.name}"
            alone = [_name(side, row) for row in range(len(side.cases)) if row not in rows]
            gone += [LeftOut(case=case, reason=reason) for case in alone]
            if alone:
                self.notices.append(f"Unmatched cases, {reason} ({len(alone)}): {listed(alone)}.")
        ours, theirs = counted.take(list(pairs)), clinical.take(list(pairs.values()))
        if loose := [f"{a} as {b}" for a, b in zip(ours.cases, theirs.cases, strict=True) if a != b]:
            self.notices.append(f"Ids matched apart from leading zeros or letter case: {listed(loose)}.")
        self.records = Records(ours.cases, ours.tables + theirs.tables)
        self.steps.append(Step(criterion="All cases", included=len(pairs) + len(gone), excluded=0))
        self._record("In both tables", gone)

    def _record(self, criterion: str, gone: list[LeftOut]) -> None:
        self.left_out += gone
        self.steps.append(Step(criterion=criterion, included=len(self.records.cases), excluded=len(gone)))


def _name(records: Records, row: int) -> str:
    return records.cases[row] or f"line {records.tables[0].lines[row]}"
