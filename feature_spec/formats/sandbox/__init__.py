"""The reports of ANY.RUN, CAPE and Cuckoo."""
