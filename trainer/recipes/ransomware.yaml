detector: ransomware
reward: R2
logarithm: true
scaling: range
false_alarm_budget: 0.0005
synthetic_share: 0.5
policies:
  - algorithm: ddqn
    count: 5
    discount: 0.1
    attack_share: 0.5
    repeat_power: 0.5
    settings: {steps: 256000, buffer: 256000, target_every: 80000, update_every: 64, batch: 256, exploration: 0.5,
               loss: squared, anneal: true, learning_rate: 0.004, weight_decay: 0.1}
  - algorithm: ppo
    count: 2
    reward: R1
    discount: 0.1
    attack_share: 0.5
    repeat_power: 0.5
    settings: {steps: 120000, update_every: 4096, batch: 512, learning_rate: 0.002, weight_decay: 0.05, anneal: true}
