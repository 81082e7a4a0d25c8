# SA-DRL's chosen configuration: one DDQN under R2 with Table 3's settings.
detector: ransomware
reward: R2
policies: [{algorithm: ddqn, discount: 0.1}]
