# EAAMARL's AE-RL configuration: a threshold on the reconstruction error. It needs no labelled attack.
detector: intrusion
logarithm: true
scaling: range
autoencoder: {}
false_alarm_budget: 0.002
