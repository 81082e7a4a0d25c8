# EAAMARL's AAMARL configuration: adversarially trained Q-learning, with active learning.
detector: intrusion
reward: EQ9
scaling: range
autoencoder: {}
state: latent
shaping: paper
beta: 0.5
active_rounds: 50
policies:
  - {algorithm: adversarial, attack_share: 0.5, settings: {update_every: 16}}
