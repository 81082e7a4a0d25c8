"""How one logs on through each program, which has the same name as its service in PAM."""

from feature_spec.reading.logons import How

_PROGRAMS: dict[How, str] = {
    "by SSH": "sshd sshd-session sshd-auth sshd-pam",
    "at the console": "login gdm-session-worker gdm-password gdm-autologin lightdm sddm sddm-helper",
    "by remote desktop": "xrdp-sesman xrdp-sesexec",
    "as a scheduled job": "cron crond atd",
    "with other credentials": "su su-l sudo sudo-i doas",
}
HOW_BY_PROGRAM = {program: how for how, programs in _PROGRAMS.items() for program in programs.split()}


def how_through(program: str, is_remote: bool) -> How:
    """For any program. `login` also serves telnet."""
    how = HOW_BY_PROGRAM.get(program, "at the console")
    return "over the network" if is_remote and how == "at the console" else how
