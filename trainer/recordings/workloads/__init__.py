"""Real benign workloads, recorded with strace. `python -m trainer.recordings.workloads.record` records them again."""
