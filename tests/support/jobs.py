"""A job that alerts again and again, and an attack beside it."""

SYSTEM = "C:\\Windows\\System32\\"
AS_SYSTEM = "NT AUTHORITY\\SYSTEM"


def run_job(story, runs, every=300, name="backup", parent="svchost.exe"):
    for number in range(runs):
        arguments = f"save HKLM\\SAM C:\\out\\{name.format(number)}.hiv"
        story.wait(every).start(SYSTEM + "reg.exe", arguments, story.running(SYSTEM + parent, 88), user=AS_SYSTEM)
    return story


def attack(story, user="LAB\\bob", parent=None):
    command = "-c Set-MpPreference -DisableRealtimeMonitoring $true"
    story.wait(20).start(SYSTEM + "WindowsPowerShell\\v1.0\\powershell.exe", command, parent, user=user)
    return story
