# EAAMARL's Q-RL configuration: Q-learning.
detector: intrusion
reward: EQ9
scaling: range
autoencoder: {}
state: latent
shaping: paper
beta: 0.5
policies:
  - {algorithm: q_learning, attack_share: 0.5, settings: {update_every: 32}}
