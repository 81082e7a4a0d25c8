"""The matches of users' rules, as imported signs."""

from feature_spec.extractor import Site, Watcher
from feature_spec.extractors.imported import ImportedSigns, credit
from feature_spec.extractors.rules.watcher import SOURCE, RuleWatcher
from feature_spec.process import Citation
from feature_spec.sign import ALWAYS_ALERT, Sign


class Rules(ImportedSigns):
    """Sigma rules, correlations, lists and users' own indicators."""

    source = SOURCE
    fact_names = frozenset({ALWAYS_ALERT})

    def watcher(self, site: Site) -> Watcher | None:
        return RuleWatcher(site.rules, site.listener, site.correlations) if site.rules else None

    def sign(self, fact: str, count: float = 1, example: str = "", citation: Citation | None = None) -> Sign | None:
        if fact != ALWAYS_ALERT:
            return super().sign(fact, count, example, citation)
        cited = citation or Citation(fact)
        says = f"matched the rule “{cited.title}”{credit(cited.author)}, which always alerts"
        # It adds nothing to a score, and is told after the match that it stems from.
        return Sign(fact, says, "weak", source=SOURCE, example=example, wording=says, level="low")
