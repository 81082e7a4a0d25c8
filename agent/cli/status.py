"""`vedette status`."""

from agent.cli.options import Json, State, open_state
from agent.cli.output import print_json, print_table
from agent.presentation import timestamp


def status(state: State = None, as_json: Json = False) -> None:
    """Show the agent at a glance, whether or not it is running."""
    from agent.store.models import running_models
    from agent.store.status import describe_drift, describe_source, fleet_status, read_status, recent_rejections

    database = open_state(state)
    now = read_status(database)
    now.update(rejections=recent_rejections(database), fleet=fleet_status(database))
    if not now["running"]:
        now["models"] = {slot: model.manifest.version for slot, model in running_models(database).items()}
    if as_json:
        print_json([now])
        return
    last = f"; the last {now['seconds_since_event']:,.0f} s ago" if now["seconds_since_event"] is not None else ""
    rows = [
        ("daemon", "running" if now["running"] else "stopped"),
        *(("source", describe_source(source)) for source in now["sources"]),
        *(("problem", problem) for problem in now["problems"]),
        ("events", f"{now['events']:,} ({now['events_per_second']:,.0f} a second{last})"),
        ("lag", f"{now['lag_bytes']:,} bytes"),
        *((name, f"{now[name]:,}") for name in ("processes", "findings", "reports", "queue", "outbox", "labels")),
        *(("model", version) for version in now["models"].values()),
        *(("drift", f"{slot}: {describe_drift(drift)}") for slot, drift in now["drift"].items()),
    ]
    print_table("", ("", ""), rows, ("",))
    if counters := [(name, f"{count:,}") for name, count in now["counters"].items() if "." in name]:
        print_table("Counters", ("", ""), counters)
    if now["rejections"]:
        rejected = ((timestamp(one["time"]), one["source"], one["explanation"]) for one in now["rejections"][:5])
        print_table("Last rejected input", ("time (UTC)", "source", "reason"), rejected, ("source", "reason"))
    if now["fleet"]:
        agents = (
            (
                one["agent"],
                "online" if one["running"] else "offline",
                f"{one['events']:,}",
                " ".join(one["models"].values()),
            )
            for one in now["fleet"]
        )
        print_table("Fleet", ("agent", "state", "events", "models"), agents, ("models",))
