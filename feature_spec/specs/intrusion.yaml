# Features of the intrusion detector. feature_spec/spec.py explains the keys.
scored_at_start: true
# Which signs and tactics the recordings show is the labs' own taste, so the policies see only how many there are.
hidden_from_policies: [signs, tactics]
evidence_from: [indicators, rules, signatures, words]
attack_shows_from: {strong_signs: 1, medium_signs: 1}

extractors:
  words: {touched: true}
  # They share features, and the later one's counts stand.
  signatures: {}
  rules: {}
  history: {sources: [indicator, rule], never_beside: strong_signs}

  indicators:
    tactics: [context, execution, persistence, privilege_escalation, defense_evasion, credential_access, discovery,
              lateral_movement, collection, command_and_control, impact]

chains:
  routine_for_software: [
    wmi_process_creation, powershell_downgrade, powershell_native_calls, runs_from_odd_folder, unexpected_dotnet,
    run_key_by_command, run_key_to_script, startup_folder, hidden_autostart_by_command, hidden_autostart,
    scheduled_script, service_runs_script, wmi_subscription, account_created, added_to_admins, system_library_planted,
    preload_or_pam, sudo_abused, certutil_codec, security_tool_stopped, logging_disabled, firewall_disabled,
    security_setting_weakened, rundll32_proxy, signed_proxy_execution, renamed_system_tool, system_name_elsewhere,
    system_tool_copied, alternate_data_stream, timestamps_forged, injected_code, runs_decoded_payload,
    password_search, credential_store_read, unix_secrets_read, domain_reconnaissance, remote_execution,
    admin_share_used, remote_desktop_opened, tunnel, proxy_program_on_network, boot_changed, disk_wiped,
    disk_encryption_tool, loose_code_registered, account_files_edited,
    loose_program_reaches_admin_port, root_key_added, host_entered, proxy_started_program, script_engine_in_proxy,
    service_installed_to_run_commands, task_runs_from_writable_folder, signature_checks_hijacked,
    password_changed, program_in_command_line, system_name_taken, program_hidden_as_system_file, process_hidden,
    ping_then_delete, tree_opened_to_everyone, system_locked_out, lsass_sought, application_secrets_taken,
    archive_for_theft, cloud_copy_in_bulk, stray_library_run, stray_program_let_through, program_disguised,
    staged_in_odd_folder, hidden_script_in_temp,
    dropped_program_run, task_poses_as_windows, autostart_fetches_code, service_account_given_login,
    anyone_may_become_system, host_taken_from_container, database_runs_command, script_from_odd_folder,
    program_fetched_to_odd_place,
  ]
  shells: [is_command_shell, is_powershell]
  supporting: [script_on_network]
  dual_use_after:
    runs_from_unix_temp: [download_to_writable_folder, download_from_bare_address, made_executable_in_temp]
    shell_fed_by_pipe: [decoding_tool, download_from_bare_address, raw_socket_tool]
    runs_from_writable_folder: [download_to_writable_folder, download_from_bare_address, download_of_program]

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
