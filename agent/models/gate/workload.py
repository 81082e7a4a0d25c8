"""Says what a model would change for the analyst, and objects if that would swamp them.

`agent.triage.forecast` does the counting.
"""

from agent.presentation import counted, short_name
from agent.store.model_history import Forecast

# Alerts may double. Beyond that they may rise by so many a day, and by so many for each new answer `malicious`.
_ALERTS_A_DAY, _ALERTS_AN_ATTACK = 10, 5
# A model should use no more than this share of the rise in questions that is allowed.
_EASY_SHARE = 0.25
# More than half of the quiet reports must stay quiet, unless fewer than this many change.
_FEWEST_LOST = 3
_VERDICTS_NAMED = 5


def objection_to_workload(forecast: Forecast, daily_budget: int, false_alarm_budget: float) -> str:
    """Whether the model would swamp the alerts or the queue, or leave few reports quiet."""
    before, after, lost = forecast.before, forecast.after, forecast.quiet_reports_lost
    more_alerts = before.alerts + _ALERTS_A_DAY + false_alarm_budget * forecast.processes
    more_alerts += _ALERTS_AN_ATTACK * forecast.new_attacks / max(forecast.days, 1)
    if after.alerts > before.alerts + more_alerts:
        return f"it would swamp the alerts, which go from {before.alerts:,.0f} to {after.alerts:,.0f} {_when(forecast)}"
    if lost >= _FEWEST_LOST and lost > forecast.quiet_reports / 2:
        left = f"only {forecast.quiet_reports - lost:,}" if lost < forecast.quiet_reports else "none"
        return f"it would leave {left} of {forecast.quiet_reports:,} quiet reports quiet"
    if after.questions > before.questions + max(before.questions, daily_budget):
        change = f"from {before.questions:,.0f} to {after.questions:,.0f} {_when(forecast)}"
        return f"it would swamp the queue, whose questions go {change}"
    return ""


def has_few_more_questions(forecast: Forecast, daily_budget: int) -> bool:
    """Whether the questions stay well within the limit."""
    before = forecast.before.questions
    return forecast.after.questions <= before + _EASY_SHARE * max(before, daily_budget)


def in_words(forecast: Forecast) -> str:
    """Such as `about 3 more alerts and 12 fewer questions a day; these 2 verdicts change: ...`."""
    if not (forecast.processes or forecast.reports):
        return ""
    before, after = forecast.before, forecast.after
    alerts, questions = after.alerts - before.alerts, after.questions - before.questions
    parts = [f"{_change(alerts, 'alert')} and {_change(questions, 'question')} {_when(forecast)}"]
    if not round(alerts) and not round(questions):
        parts = [f"about as many alerts and questions {_when(forecast)}"]
    elif round(alerts):
        parts = [f"about {parts[0]}"]
    if changed := forecast.verdicts_changed:
        named = [f"{short_name(one.name)} ({one.id}) from {one.before} to {one.after}" for one in forecast.verdicts]
        rest = f", and {changed - _VERDICTS_NAMED:,} more" if changed > _VERDICTS_NAMED else ""
        these = "this verdict changes" if changed == 1 else f"these {changed:,} verdicts change"
        parts.append(f"{these}: {', '.join(named[:_VERDICTS_NAMED])}{rest}")
    elif forecast.reports:
        parts.append(f"no verdict changes in {counted(forecast.reports, 'report')}")
    return "; ".join(parts)


def _change(amount: float, noun: str) -> str:
    whole = round(amount)
    return counted(abs(whole), f"{'more' if whole > 0 else 'fewer'} {noun}") if whole else f"about as many {noun}s"


def _when(forecast: Forecast) -> str:
    if forecast.days >= 1:
        return "a day"
    hours = round(forecast.days * 24)
    return f"in the {hours} hours of events so far" if hours > 1 else "in the events so far"
