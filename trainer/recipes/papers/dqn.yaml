# EAAMARL's DQN configuration: DQN.
detector: intrusion
reward: EQ9
scaling: range
autoencoder: {}
state: latent
shaping: paper
beta: 0.5
policies:
  - {algorithm: dqn, attack_share: 0.5, settings: {update_every: 16, target_every: 500}}
