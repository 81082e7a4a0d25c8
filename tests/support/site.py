"""A small site in one state folder: commands run, an analyst answers, and the model is rebuilt."""

from agent.detection.pipeline import Pipeline
from agent.models import versions as model_versions
from agent.triage.labels import answers
from agent.triage.labels.targets import find_target
from feature_spec.reading.batch import Batch
from tests.support.pipeline import Bench, processes_with
from tests.support.stories import BEGAN, Story
from trainer.site.finetune import finetune

ORDINARY = ("git status", "git pull", "make all", "ping -n 1 gateway", "notepad notes.txt", "tar xf build.tar")
# Attacks that the shipped model misses, and harmless work that it alerts on.
MISSED = [f"exporter --collect {what} --upload drop" for what in ("wallets", "cookies", "mailboxes")]
CHECKS = [f"psexec \\\\{target} iisreset /status" for target in ("shop", "blog", "wiki")]


def story_of(command, host="desk", parent="C:\\Windows\\System32\\cmd.exe", began=BEGAN):
    story, (program, _, arguments) = Story(host, began=began), command.partition(" ")
    story.desktop.image = parent
    story.start(f"C:\\Windows\\System32\\{program}.exe", arguments)
    return story


class Site(Bench):
    def __init__(self, folder, rounds=30, rules=None):
        super().__init__(folder, rules=rules)
        self._runs = 0
        self.run(*ORDINARY * rounds)

    def run(self, *commands, **options):
        """Returns the id of the last process."""
        stories = []
        for command in commands:
            self._runs += 1
            stories.append(story_of(command, f"desk-{self._runs}", **options))
        self.feed([event for story in stories for event in story.events])
        return stories and next(one.who.id for one in processes_with(self.database, stories[-1].events[0].uid))

    def label(self, verdict, *commands, **options):
        targets = (find_target(self.database, self.run(command, **options), "intrusion") for command in commands)
        return [answers.give(self.database, target, verdict, "ann") for target in targets]

    def learn(self, min_labels=1, slot="intrusion", **options):
        (result,) = finetune(self.database, min_labels, slot, **options)
        self.engine.pipeline.use_models(model_versions.running_models(self.database))
        return result

    @property
    def model(self):
        return model_versions.running_models(self.database)["intrusion"]

    def case(self, command, **options):
        """What the weights alone make of a command."""
        pipeline = Pipeline({"intrusion": self.model}, rules=self.engine.pipeline.table.rules)
        pipeline.judge.wanted = lambda snapshot, detector: True
        return pipeline.run(Batch(story_of(command, **options).events)).cases[0]

    def alerts(self, *commands, **options):
        return [self.case(command, **options).level == "alert" for command in commands]
