# Features of the ransomware detector. feature_spec/spec.py explains the keys.

# Tampering alone is the intrusion detector's business.
evidence_from: [file_work]
# Alone, these look like a restore, a bulk rename, a checkout or a backup, and can only be asked about.
evidence_beside:
  - facts: {documents_written_over: 8, documents_renamed_unseen: 8}
    signs: [impact_signs, evasion_signs, persistence_signs, children_impact, children_evasion, ancestors_impact,
            siblings_impact, crypto_encrypt_call, ransom_named_files, note_wording]
  - facts: {documents_rewritten: 8}
    signs: [impact_signs, evasion_signs, children_impact, children_evasion]
  # A backup job may well stop a database or run an encryption tool, so only an act against recovery counts here.
  - facts: {bare_note_folders: 6, bare_copies: 6}
    signs: &against_recovery
      [shadow_copy_deletion, backup_deletion, recovery_disabled, ransom_text, children.shadow_copy_deletion,
       children.backup_deletion, children.recovery_disabled, children.ransom_text]
  # Ordinary jobs pack under a password and delete too, so alone that is not even a question.
  - facts: &packing {documents_packed: 6, packing_moves: 4}
    signs: *against_recovery
  - facts: *packing
    signs: [packing_note, packing_without_backups]
  # The longer a site has not run the program, the fewer documents it takes: about 30 after a month. Installers and checkouts
  # leave bare notes, and in the Security log any new document may be a rewritten one, so neither counts here.
  - facts: {documents_written_over: 8, documents_renamed_unseen: 8, bare_copies: 8}
    signs: [new_loose_program]
# Before any of these, ransomware has made a file or two as any program does.
attack_shows_from:
  {evidence: 1, note_folders: 2, documents_written_over: 8, documents_renamed_unseen: 8, bare_note_folders: 6, bare_copies: 6}
blatant_from: {ransom_note_folders: 3, extension_added: 12, documents_made_unknown: 12, lone_note_folders: 30}

extractors:
  words: {}
  history: {sources: [measure], never_beside: evidence}

  file_work:
    # Counts of distinct files or folders. `evidence_at` is the count from which a measure is evidence in itself.
    # Those of repeated names and unknown extensions wait while the process only fills a tree: see suspicion.py.
    measures:
      - {name: files_created, says: 'created {n} files'}
      - {name: files_overwritten, says: 'wrote to {n} files that it had not created'}
      - {name: files_renamed, says: 'renamed {n} files'}
      - {name: files_deleted, says: 'deleted {n} files'}
      - {name: folders_changed, says: 'changed files in {n} folders'}
      - {name: user_folders_changed, says: 'changed files in {n} folders of users or shares'}
      - {name: ordinary_files_created, says: 'created {n} files of ordinary types, each under a name of its own'}
      - {name: documents_replaced, says: 'renamed, overwrote or deleted {n} documents'}
      - {name: document_types_replaced, says: 'renamed, overwrote or deleted documents of {n} types'}
      - {name: repeated_name_folders, says: 'created one file name in {n} folders'}
      - {name: note_folders, says: 'wrote {example} into {n} folders', attack: T1486, evidence_at: 6}
      - {name: lone_note_folders, says: 'left a note, and no other ordinary file, in {n} folders', attack: T1486, evidence_at: 6}
      - {name: note_wording, says: 'gave its repeated file the name of a ransom note', attack: T1486}
      - {name: ransom_note_folders, says: 'left the ransom note {example} in {n} folders', attack: T1486, evidence_at: 3}
      - {name: extension_added, says: 'added an unknown extension to {n} documents', attack: T1486, evidence_at: 6}
      - {name: extension_added_types, says: 'put an unknown extension on files of {n} types'}
      - {name: documents_made_unknown, says: 'turned {n} documents into files of an unknown type', attack: T1486, evidence_at: 6}
      - {name: one_unknown_extension, says: 'gave {n} files the same unknown extension, {example}', attack: T1486, evidence_at: 6}
      - {name: unknown_extension_folders, says: 'left files of an unknown type in {n} folders'}
      - {name: unknown_extensions, says: 'used {n} different unknown extensions'}
      - {name: ransom_named_files, says: 'created {n} files that are named like a ransom note', attack: T1486}
      - {name: bare_note_folders, says: 'wrote {example} into {n} folders of one tree, and hardly anything else', attack: T1486, is_sign: true}
      - {name: bare_copies, says: 'wrote {n} files named as documents with an unknown extension, and hardly anything else', attack: T1486, is_sign: true}
      - {name: documents_written_over, says: 'overwrote {n} documents in place', attack: T1486, is_sign: true}
      - {name: documents_rewritten, says: 'wrote {n} documents that may have replaced older ones', attack: T1486, is_sign: true}
      - {name: documents_renamed_unseen, says: 'renamed {n} documents to names that the log does not give', attack: T1486, is_sign: true}
      - {name: documents_overwritten_and_renamed, says: 'wrote to {n} documents and then renamed or deleted them', attack: T1486, evidence_at: 6}
      - {name: documents_packed, says: 'deleted {n} documents that were packed under a password', attack: T1486, is_sign: true}
      - {name: packing_moves, says: 'ran {n} commands that pack files under a password and delete them', attack: T1486, is_sign: true}
      - {name: packing_note, says: 'left the note {example}', attack: T1486}
      - {name: packing_without_backups, says: deleted backups and made none, attack: T1490}
      - {name: known_extension_added, says: 'added a well-known extension, such as .gz or .bak, to {n} files'}
      - {name: registry_values_set, says: 'set {n} registry values'}
      - {name: connections_made, says: 'made {n} network connections or DNS lookups'}
      - {name: children_started, says: 'started {n} processes'}

    shares:
      - {name: lone_note_share, says: the share of its folders that got only a note, part: lone_note_folders, whole: [folders_changed]}
      - {name: extension_added_share, says: the share of its new files with an added unknown extension, part: extension_added, whole: [files_created, files_renamed]}
      - {name: unknown_extension_share, says: the share of its new files with one unknown extension, part: one_unknown_extension, whole: [files_created, files_renamed]}

  indicators:
    tactics: [impact, crypto]
    also: [run_key, run_key_to_script, startup_folder, defender_disabled, security_tool_stopped, logs_cleared,
           deletes_itself, scheduled_task, security_setting_weakened]

rollups:
  - {name: impact_signs, says: signs of tampering with recovery or services, tags: [impact]}
  - {name: evasion_signs, says: signs of tampering with defences, tags: [defense_evasion]}
  - {name: persistence_signs, says: signs of persistence, tags: [persistence]}
  - {name: children_impact, says: acts of its children against recovery or data, tags: [impact], of: children}
  # A loop may start an encryption tool a thousand times, and one deletion of backups must not drown in that count.
  - {name: children_strong_impact, says: strong signs of its children against recovery or data, tags: [impact, strong], of: children}
  - {name: children_medium_impact, says: dual-use acts of its children against services or data, tags: [impact, medium], of: children}
  - {name: children_evasion, says: acts of its children against defences, tags: [defense_evasion], of: children}
  - {name: ancestors_impact, says: signs of tampering with recovery in its ancestors, tags: [impact], of: ancestors}
  - {name: siblings_impact, says: signs of tampering with recovery in its siblings, tags: [impact], of: siblings}
