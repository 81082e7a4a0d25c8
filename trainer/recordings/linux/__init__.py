"""Linux work as real auditd logs it: scenarios, the virtual machine that acts them out, and their recordings."""
