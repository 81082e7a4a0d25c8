# EAAMARL's PPO configuration: PPO.
detector: intrusion
reward: EQ9
scaling: range
autoencoder: {}
state: latent
shaping: paper
beta: 0.5
policies:
  - {algorithm: ppo, attack_share: 0.5, settings: {epochs: 4}}
