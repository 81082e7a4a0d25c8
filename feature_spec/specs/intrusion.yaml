# Features of the intrusion detector. docs/features.md explains the keys.
scored_at_start: true
evidence_from: [indicators, words]
attack_shows_from: {strong_signs: 1, medium_signs: 1, weak_signs: 3, ancestors_strong: 1, siblings_strong: 1}

extractors:
  words: {touched: true}

  indicators:
    tactics: [context, execution, persistence, privilege_escalation, defense_evasion, credential_access, discovery,
              lateral_movement, collection, command_and_control, impact]

    # Labelled attacks show few of the indicators. Through these sums, one never seen in training still moves the score.
    rollups:
      - {name: strong_signs, says: signs that are rarely innocent, tags: [strong]}
      - {name: medium_signs, says: signs that administrators show too, tags: [medium]}
      - {name: weak_signs, says: signs that are common in ordinary work, tags: [weak]}
      - {name: execution_signs, says: signs of execution, tags: [execution]}
      - {name: persistence_signs, says: signs of persistence, tags: [persistence]}
      - {name: privilege_escalation_signs, says: signs of privilege escalation, tags: [privilege_escalation]}
      - {name: evasion_signs, says: signs of defence evasion, tags: [defense_evasion]}
      - {name: credential_access_signs, says: signs of credential access, tags: [credential_access]}
      - {name: discovery_signs, says: signs of discovery, tags: [discovery]}
      - {name: lateral_movement_signs, says: signs of lateral movement, tags: [lateral_movement]}
      - {name: collection_signs, says: signs of staging or exfiltration, tags: [collection]}
      - {name: command_and_control_signs, says: signs of command and control, tags: [command_and_control]}
      - {name: impact_signs, says: signs of impact, tags: [impact]}
      - {name: ancestors_strong, says: strong signs in its ancestors, tags: [strong], of: ancestors}
      - {name: ancestors_medium, says: medium signs in its ancestors, tags: [medium], of: ancestors}
      - {name: siblings_strong, says: strong signs in its recent siblings, tags: [strong], of: siblings}
      - {name: siblings_medium, says: medium signs in its recent siblings, tags: [medium], of: siblings}
      - {name: discovery_burst, says: kinds of discovery by its recent siblings, tags: [discovery], of: siblings}
