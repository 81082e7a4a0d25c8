detector: intrusion
reward: EQ9
logarithm: true
scaling: range
autoencoder: {latent: 8, hidden: 32, updates: 300}
state: raw
shaping: scaled
beta: 0.5
vote: auc
threshold: calibrated
false_alarm_budget: 0.001
synthetic_share: 0.5
at_sites: {attack_share: 0.11, steps: 300000}
policies:
  - {algorithm: q_learning, attack_share: 0.5, repeat_power: 0.5, settings: {update_every: 32}}
  - {algorithm: dqn, attack_share: 0.3, repeat_power: 0.5, settings: {update_every: 32, batch: 64, exploration: 0.5, loss: squared, anneal: true, learning_rate: 0.004, target_every: 500}}
  - {algorithm: ppo, attack_share: 0.3, repeat_power: 0.5, settings: {update_every: 1024, epochs: 3, batch: 128, learning_rate: 0.003, entropy: 0.1, anneal: true}}
  - {algorithm: adversarial, attack_share: 0.3, repeat_power: 0.5, settings: {update_every: 32, batch: 64, exploration: 0.5, loss: squared, anneal: true, learning_rate: 0.004}}
