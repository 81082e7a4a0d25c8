"""The columns of SA-DRL's table, for one whole sandbox report. The report's reader has worked them out."""

from typing import Any

import msgspec

from feature_spec.event import Report
from feature_spec.extractor import Extractor, Facts


class Column(msgspec.Struct, forbid_unknown_fields=True):
    """One column. `verdict` says that it carries the sandbox's own judgement."""

    name: str
    says: str
    # A column with several slots stands for that many, numbered from 0.
    slots: int = 1
    verdict: bool = False


class ReportColumns(Extractor):
    """Each column is a fact and a feature."""

    def __init__(self, section: Any) -> None:
        self.columns = {
            column.name.format(slot=slot): msgspec.structs.replace(column, says=column.says.format(slot=slot))
            for column in msgspec.convert(section, list[Column])
            for slot in range(column.slots)
        }
        self.fact_names, self.feature_names = frozenset(self.columns), list(self.columns)

    def column_names(self, with_verdicts: bool) -> list[str]:
        """The columns, with or without those that carry the sandbox's own judgement."""
        return [name for name, column in self.columns.items() if with_verdicts or not column.verdict]

    def observe_report(self, report: Report) -> Facts:
        return report.whole_report_facts

    def explain(self, fact: str, count: float, example: str) -> str | None:
        return f"{self.columns[fact].says}: {count:g}" if fact in self.columns else None
