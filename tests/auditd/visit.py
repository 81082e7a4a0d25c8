"""Runs in the guest. Checks the events of the visit that inside.sh makes, as `vedette convert` prints them."""

import json
import sys


def main():
    events = [json.loads(line) for line in sys.stdin]
    visit = [event for event in events if event.get("address") == "198.51.100.7" and event["target"] == "bob"]
    details = [event["detail"] for event in visit]
    if details != ["by SSH: wrong password", "by SSH: wrong password", "by SSH"]:
        sys.exit(f"the visit gave {details}")
    sessions = {event.get("session") for event in events if event.get("command_line") == "/bin/true visited"}
    if sys.argv[1].endswith("audit.log") and visit[-1]["session"] not in sessions:
        sys.exit(f"the logon's session is {visit[-1]['session']}, and its command's is among {sessions}")


if __name__ == "__main__":
    main()
