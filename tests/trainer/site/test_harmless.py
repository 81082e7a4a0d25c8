"""True answers must not teach a model that the shell, parent or folder which they share is an attack."""

import shutil
from contextlib import contextmanager
from itertools import product

import pytest

from agent.models import versions as model_versions
from agent.store.settings import FALSE_ALARM_BUDGET
from agent.triage.labels import answers
from agent.triage.labels.targets import find_target
from agent.triage.upgrade import derive_again
from feature_spec.errors import InputError
from tests.support.pipeline import Bench, processes_with
from tests.support.running import command, train
from tests.support.runs import BEGAN, HOME, ROAMING, RUN_KEY, SYSTEM, TEMP, Run, listed
from tests.support.site import Site
from tests.support.stories import Story
from trainer.site import candidates, finetune

DESKTOP, CMD, POWERSHELL = "C:\\Windows\\explorer.exe", f"{SYSTEM}\\cmd.exe", f"{SYSTEM}\\PowerShell\\powershell.exe"
# A parent, a program and its arguments. `{program}` is the first word of the command, and `{rest}` the others.
WRAPPINGS = {
    "cmd": (DESKTOP, CMD, "/c {program} {rest}"),
    "powershell": (DESKTOP, POWERSHELL, "-NoProfile -Command {program} {rest}"),
    "agent": ("C:\\Program Files\\Fleet\\agent.exe", CMD, '/s /c "{program} {rest} 2>&1"'),
    "folder": (DESKTOP, "D:\\Shared\\Tools\\{program}.exe", "{rest}"),
    "cron": ("/usr/sbin/cron", "/usr/bin/dash", "-c {program} {rest}"),
    "sudo": ("/usr/bin/bash", "/usr/bin/sudo", "-u app {program} {rest}"),
    "sudo and a shell": ("/usr/bin/bash", "/usr/bin/sudo", "bash -lc '{program} {rest}'"),
    "ssh": ("/usr/bin/bash", "/usr/bin/ssh", "-q deploy@db {program} {rest}"),
    "server": ("/usr/sbin/nginx", "/usr/bin/{program}", "{rest}"),
}
# They have nothing in common, and no indicator knows them.
ATTACKS = [f"{one}{two} {two}{one}" for one, two in product(("grab", "leak", "wipe", "spy", "lock"), "abcdef")]
# None of these is among the gate's own.
HARMLESS = ["cls", "Get-Uptime", "yes no", "factor 91", "label backups", "seq 1 9", "banner welcome", "rev poem"]
CONTRAST = [f"{one}{two} {two}{one}" for one, two in product(("list", "show", "draw", "sum", "tidy"), "abcdef")]


@pytest.fixture
def without_contrast(monkeypatch):
    """As if the harmless commands that are learnt were of no help."""
    monkeypatch.setattr(candidates, "_CONTRAST_TRUST", 0)
    monkeypatch.setattr("trainer.site.waiting._MOST_STRESSES", 0)


@contextmanager
def earlier_gate():
    """That of 0.2.0, which knew no harmless commands."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(candidates, "_CONTRAST_TRUST", 0)
        patch.setattr(finetune.HarmlessTrial, "harms", lambda *anything: [])
        patch.setattr(finetune, "WRAPPINGS_TRIED", "other")
        patch.setattr(finetune.Job, "is_untried", False)
        yield


class WrappedSite(Site):
    def __init__(self, folder, wrapping="cmd"):
        super().__init__(folder)
        self.folder, self.wrapping = folder, WRAPPINGS[wrapping]

    def story(self, text):
        self._runs += 1
        (parent, image, arguments), (program, _, rest) = self.wrapping, text.partition(" ")
        story = Story(f"desk-{self._runs}")
        story.desktop.image = parent
        story.start(image.format(program=program), arguments.format(program=program, rest=rest))
        return story

    def answer_on(self, verdict, texts):
        given = []
        for story in map(self.story, texts):
            self.feed(story)
            (process,) = (one for one in processes_with(self.database, story.events[0].uid) if one.events)
            target = find_target(self.database, process.who.id, "intrusion")
            given.append(answers.give(self.database, target, verdict, "ann"))
        return given

    def flagged(self, texts=HARMLESS):
        """By the weights alone."""
        return len(Bench(running={"intrusion": self.model}).feed(*map(self.story, texts)).findings)

    def learn_untried(self):
        with earlier_gate():
            assert self.learn().decision == "promoted"
        assert self.flagged() > len(HARMLESS) / 2
        return self.model.manifest.version


@pytest.fixture
def site(tmp_path):
    site = WrappedSite(tmp_path / "state")
    site.attacks = site.answer_on("malicious", ATTACKS)
    return site


def waiting(result):
    return [outcome for outcome in result.labels if "harmless commands" in outcome.why]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_wrapping_that_all_the_attacks_share_is_not_learnt(tmp_path, wrapping):
    site = WrappedSite(tmp_path, wrapping)
    site.answer_on("malicious", ATTACKS)
    assert {outcome.fate for outcome in site.learn().labels} == {"learnt"}
    assert (site.flagged(), site.flagged(ATTACKS)) == (0, len(ATTACKS))


def test_a_model_that_has_learnt_a_wrapping_is_replaced_however_few_labels_are_new(site):
    site.learn_untried()
    result = site.learn(min_labels=3, if_due=True)
    assert (result.decision, site.flagged()) == ("promoted", 0)
    assert "the model before it alerted on harmless commands" in result.reason
    assert site.learn().decision == "skipped"


def test_the_user_is_told_why_with_an_example(site, without_contrast):
    told = train("finetune", "--state", site.folder, "--detector", "intrusion").stderr
    assert site.flagged() == 0
    assert "learn how the attacks were started and not what they did" in told
    assert "harmless commands such as `cmd.exe /c dir` started by explorer.exe" in told
    assert len(told.splitlines()) < 5


def test_waiting_labels_block_no_others_and_are_learnt_once_there_is_contrast(site, without_contrast):
    assert len(waiting(site.learn())) > len(ATTACKS) / 2
    site.label("benign", *(f"psexec \\\\{target} iisreset /status" for target in ("shop", "blog", "wiki")))
    result = site.learn()
    assert (result.decision, [one.fate for one in result.labels[-3:]], site.flagged()) == (
        "promoted",
        ["learnt"] * 3,
        0,
    )
    site.answer_on("benign", CONTRAST)
    result = site.learn()
    assert (result.decision, waiting(result), site.flagged()) == ("promoted", [], 0)
    assert len(site.model.manifest.labels) == len(result.labels)
    assert site.flagged(ATTACKS) > len(ATTACKS) / 2


def test_what_was_learnt_before_outlasts_a_one_sided_batch(tmp_path):
    site = WrappedSite(tmp_path)
    site.label("malicious", *(f"exporter --collect {what} --upload drop" for what in ("wallets", "cookies", "mail")))
    site.learn()
    site.answer_on("malicious", ATTACKS)
    assert [outcome.fate for outcome in site.learn().labels[:3]] == ["learnt"] * 3
    assert (site.alerts("exporter --collect keys --upload drop"), site.flagged()) == ([True], 0)


def test_neither_asking_again_nor_a_budget_nor_an_undone_contrast_gets_past_it(site, without_contrast):
    site.learn()
    assert waiting(site.learn(again=True))
    assert site.flagged() == 0
    contrast = site.answer_on("benign", CONTRAST)
    assert not waiting(site.learn())
    for answer in contrast:
        answers.undo(site.database, answer.id)
    assert waiting(site.learn(min_labels=100))
    assert site.flagged() == 0
    FALSE_ALARM_BUDGET.save(site.database, 0.01)
    assert waiting(site.learn(min_labels=100))
    assert site.flagged() == 0


def test_a_shell_that_was_abused_after_it_was_opened_does_not_make_each_new_one_alert(tmp_path):
    site = WrappedSite(tmp_path)
    site.wrapping = (DESKTOP, POWERSHELL, "")
    site.answer_on("malicious", ["opened"] * 3)
    site.wrapping, opened = WRAPPINGS["cmd"], site.wrapping
    site.answer_on("malicious", ATTACKS[:3])
    assert [outcome.fate for outcome in site.learn().labels] == ["not_learnt"] * 3 + ["learnt"] * 3
    site.wrapping = opened
    assert site.flagged(["opened"]) == 0


def test_dismissals_that_were_refused_for_undoing_a_harmful_model_are_learnt_after_all(site):
    site.learn_untried()
    site.answer_on("benign", CONTRAST)
    with earlier_gate():
        assert site.learn().decision == "refused"
    result = site.learn(min_labels=3)
    assert (result.decision, site.flagged()) == ("promoted", 0)
    assert len(site.model.manifest.labels) == len(ATTACKS) + len(CONTRAST)


def test_an_upgrade_withdraws_a_harmful_model_and_its_labels_are_tried_again(site):
    site.learn_untried()
    assert site.flagged()
    with site.database.transaction():
        derive_again(site.database)
    assert (site.model.site, site.flagged()) == (None, 0)
    assert site.learn(min_labels=3).decision == "promoted"
    assert (site.flagged(), site.flagged(ATTACKS)) == (0, len(ATTACKS))


def test_a_harmful_model_is_not_reached_by_a_rollback_or_brought_back(site):
    harmful = site.learn_untried()
    mended = site.learn().version
    assert model_versions.roll_back(site.database, None, "ann")[0] == mended
    assert (site.model.site, site.flagged()) == (None, 0)
    with pytest.raises(InputError, match=r"not brought back: it would alert on .* harmless commands"):
        model_versions.bring_back(site.database, harmful, "ann")
    model_versions.bring_back(site.database, mended, "ann")
    assert site.model.manifest.version == mended


def test_a_harmful_model_is_not_installed_even_where_its_labels_are_unknown(site, tmp_path):
    shutil.copytree(model_versions.folder_of(site.database, site.learn_untried()), tmp_path / "harmful")
    refused = command("models", "install", tmp_path / "harmful", "--state", tmp_path / "other", expect=1)
    assert "harmless commands such as `" in refused.stderr
    site.answer_on("benign", CONTRAST)
    site.learn()
    shutil.copytree(model_versions.folder_of(site.database, site.model.manifest.version), tmp_path / "sound")
    assert "is now the running" in command("models", "install", tmp_path / "sound", "--state", site.folder).stderr


def sample(number, act):
    run = Run(name=f"{number}.exe", began=BEGAN + number)
    run.more["target"] = {"file": {"name": run.name, "sha256": f"{number:064}"}}
    act(run.start(f"{TEMP}\\{run.name}"))
    return run.bytes()


def verdict_after(folder, attacks, clean):
    bench = Bench(folder).feed(*(sample(20002 + number, act) for number, act in enumerate(attacks)))
    for summary in listed(bench):
        bench.answer(summary.task, "malicious")
    (result,) = finetune.finetune(bench.database, 3, "intrusion")
    (summary,) = listed(Bench(running=model_versions.running_models(bench.database)).feed(sample(20001, clean)))
    return result, summary.verdict


def test_a_clean_sample_is_not_blamed_for_its_name_and_folder(tmp_path):
    def attack(process):
        process.set_value(f"{RUN_KEY}\\Vq", f"{ROAMING}\\vq.exe").connect("203.0.113.9", 8443)

    result, verdict = verdict_after(tmp_path, [attack] * 3, lambda process: process.write(f"{HOME}\\Documents\\a.txt"))
    assert ([outcome.fate for outcome in result.labels], verdict) == (["learnt"] * 3, "quiet")


def test_nor_for_starting_a_shell_as_the_malicious_ones_did(tmp_path):
    attacks = [lambda process, text=text: process.start(CMD, f"/c {text} & net user") for text in ATTACKS[:12]]
    result, verdict = verdict_after(tmp_path, attacks, lambda process: process.start(CMD, "/c Get-Uptime"))
    assert {outcome.fate for outcome in result.labels} == {"learnt"}
    assert verdict != "alert"


def test_nor_for_what_every_sample_does_in_that_guest(tmp_path):
    def in_guest(process):
        for name in ("hooks", "trace", "agent"):
            process.write(f"C:\\Analysis\\{name}.log")
        return process.write(f"{ROAMING}\\settings.json").connect("198.51.100.7", 443)

    names = [text.partition(" ")[0] for text in ATTACKS[:15]]
    attacks = [
        lambda process, name=name: in_guest(process).set_value(f"{RUN_KEY}\\{name}", f"{ROAMING}\\{name}.exe")
        for name in names
    ]
    with earlier_gate():
        assert verdict_after(tmp_path / "without", attacks, in_guest)[1] == "alert"
    result, verdict = verdict_after(tmp_path / "with", attacks, in_guest)
    assert ({outcome.fate for outcome in result.labels}, verdict == "alert") == ({"learnt"}, False)
