# EAAMARL's MARL configuration: a majority vote of Q-learning, DQN and PPO.
detector: intrusion
reward: EQ9
scaling: range
autoencoder: {}
state: latent
shaping: paper
beta: 0.5
vote: majority
policies:
  - {algorithm: q_learning, attack_share: 0.5, settings: {update_every: 32}}
  - {algorithm: dqn, attack_share: 0.5, settings: {update_every: 16, target_every: 500}}
  - {algorithm: ppo, attack_share: 0.5, settings: {epochs: 4}}
