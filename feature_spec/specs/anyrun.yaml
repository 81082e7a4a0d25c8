# The 103 columns of SA-DRL's table, for one whole ANY.RUN report. The mapping is inferred from the columns' names and
# ten published rows. `verdict` marks a column that carries the sandbox's own judgement.
whole_report: true

extractors:
  report_columns:
    - {name: fs_modified_file_count, says: modified files}
    - {name: fs_modified_file_avg_size_bytes, says: mean size of the modified files}
    - {name: fs_modified_file_max_size_bytes, says: size of the largest modified file}
    - {name: reg_ops_total, says: registry operations}
    - {name: reg_ops_read, says: registry reads}
    - {name: reg_ops_write, says: registry writes}
    - {name: reg_ops_delete, says: registry deletions}
    - {name: net_http_request_count, says: HTTP requests}
    - {name: net_dns_query_count, says: DNS queries}
    - {name: net_connection_count, says: connections}
    - {name: proc_runtime_total_count, says: processes on the machine}
    - {name: proc_runtime_monitored_count, says: monitored processes}
    - {name: proc_anomalous_behavior_count, says: processes that the sandbox calls malicious, verdict: true}
    - {name: proc_irregular_activity_count, says: processes that the sandbox calls suspicious, verdict: true}
    - {name: api_category_count, says: 'API categories (always 0: reports have no API trace)'}
    - {name: api_call_total, says: API calls (always 0)}
    - {name: api_dll_load_count, says: library loads by API (always 0)}
    - {name: api_file_drop_count, says: executable files dropped}
    - {name: 'runtime_{slot}_event_count', says: 'hits of signature {slot}', slots: 20, verdict: true}
    - {name: 'runtime_{slot}_event_severity', says: 'threat level of signature {slot}', slots: 20, verdict: true}
    - {name: 'dns_endpoint_risk_profile_{slot}', says: 'reputation of DNS request {slot}', slots: 10, verdict: true}
    - {name: 'proc{slot}_autostart_behavior', says: 'process {slot} set an autostart', slots: 5}
    - {name: 'proc{slot}_anomalous_pattern_flag', says: 'process {slot} is a known threat', slots: 5, verdict: true}
    - {name: 'proc{slot}_data_access_behavior', says: 'the sandbox thinks process {slot} steals data', slots: 5, verdict: true}
    - {name: 'proc{slot}_file_drop_behavior', says: 'process {slot} dropped an executable', slots: 5}
    - {name: 'proc{slot}_network_activity_flag', says: 'process {slot} used the network', slots: 5}
    - {name: 'proc{slot}_debug_output_flag', says: 'process {slot} wrote debug output', slots: 5}
    - {name: 'proc{slot}_privilege_change_behavior', says: 'the sandbox thinks process {slot} gained privileges', slots: 5, verdict: true}
