"""Sysmon, the Windows event logs and Defender, in each shape that they are exported in."""
