# For tables and whole reports. They have few rows, so it takes an eighth of the steps of the `ransomware` recipe.
detector: ransomware
reward: R2
logarithm: true
scaling: range
false_alarm_budget: 0.0005
policies:
  - algorithm: ddqn
    count: 5
    discount: 0.1
    attack_share: 0.5
    repeat_power: 0.5
    settings: {steps: 32000, buffer: 32000, update_every: 16, batch: 64, exploration: 0.5, loss: squared, anneal: true, learning_rate: 0.002, weight_decay: 0.05}
  - {algorithm: ppo, count: 2, reward: R1, discount: 0.1, attack_share: 0.5, repeat_power: 0.5}
