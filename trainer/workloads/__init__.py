"""Real benign workloads, recorded with strace. `python -m trainer.workloads.record` records them again."""
