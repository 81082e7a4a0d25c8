"""The downloads on an incident's page."""

import json

from tests.support.console import dump
from tests.support.running import json_lines


def test_each_download_is_what_the_command_prints(console, page):
    story = dump("desk")
    story.act(story.events[-1], "network_connect", "203.0.113.7", "443")
    console.feed(story)
    (incident,) = json_lines(console.agent.command("incidents", "--json").stdout)
    page.goto(console.url(f"/incidents/{incident['id']}"))

    def saved(link):
        with page.expect_download() as download:
            page.get_by_role("link", name=link, exact=True).click()
        return download.value.path().read_text("utf-8-sig")

    assert saved("CSV") == console.agent.command("incidents", "export").stdout
    assert saved("Timeline") == console.agent.command("timeline", "--csv").stdout
    assert saved("ATT&CK layer") == console.agent.command("incidents", "export", "--navigator").stdout
    patterns = [one["pattern"] for one in json.loads(saved("STIX 2.1"))["objects"] if one["type"] == "indicator"]
    assert patterns == ["[ipv4-addr:value = '203.0.113.7']"]
