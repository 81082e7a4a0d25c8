"""What sshd, PAM and their like say of logons, whichever log carries it."""
