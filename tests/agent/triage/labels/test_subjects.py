from agent.triage.labels import answers
from agent.triage.labels.targets import find_target
from tests.support.pipeline import Bench
from tests.support.stories import Story


def dumps(host, count):
    story = Story(host)
    for number in range(count):
        story.run(f"reg save HKLM\\SAM C:\\out\\{host}-{chr(97 + number)}.hiv")
    return story


def answer_all(bench):
    targets = [find_target(bench.database, incident.id) for incident in bench.incidents]
    return answers.give(bench.database, targets, "benign", "ann")


def test_an_answer_on_many_names_five_says_their_title_once_and_counts_the_rest():
    bench = Bench().feed(*(dumps(f"desk-{name}", 1) for name in "abcdefg"))
    ids = bench.finding_ids
    answer = answer_all(bench)
    assert sum(one[:8] in answer.subject for one in ids) == answer.subject.count(" on desk-") == 5
    assert (answer.subject.count("reg.exe"), answer.subject.endswith("; and 2 more")) == (1, True)
    assert answers.undo(bench.database, answer.id).subject == answer.subject


def test_a_large_incident_does_not_crowd_out_the_name_of_another():
    bench = Bench().feed(dumps("busy", 20), dumps("calm", 1))
    named = [f"on {incident.host} ({incident.id[:8]})" for incident in bench.incidents]
    subject = answer_all(bench).subject
    assert [name in subject for name in named] == [True, True]
