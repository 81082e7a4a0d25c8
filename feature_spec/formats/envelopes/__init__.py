"""What holds records of any sensor: text logs, JSON documents, tables, and the wrappers of SIEMs and shippers."""
