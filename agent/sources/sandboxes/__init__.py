"""Pulls finished analyses from the APIs of ANY.RUN, CAPE and Cuckoo."""
