# Vedette's config. docs/configuration.md describes every key. `systemctl reload vedette` applies a change; a file
# with a mistake in it is refused, and the old settings stay.

state: /var/lib/vedette

# Folders to read, with their subfolders. The user vedette must be able to read the files.
watch:
  - /var/spool/vedette

# Fetch finished analyses from ANY.RUN, CAPE or Cuckoo: see docs/pulling.md.
# sandboxes:
#   - kind: anyrun
#     key_file: /etc/vedette/anyrun.key

# Sigma rules, indicator files and lists, in files, folders or archives: see docs/rules.md.
# rules:
#   - /etc/vedette/sigma_all_rules.zip
#   - {path: /etc/vedette/blocklist.txt, always_alert: true}

# Prometheus metrics at /metrics and a health check at /healthz, on loopback.
metrics_port: 9477

# Tell people of incidents and sandbox verdicts: see docs/notifications.md. Try it with `vedette notify --config FILE`.
# notify:
#   - url_file: /etc/vedette/chat.url     # holds an Apprise URL, such as slack://… or mailtos://…
#     severity: high
#   - url_file: /etc/vedette/soar.url     # holds https://…, which is sent each verdict as JSON
#     send: verdicts

# Hashes, domains, addresses and networks that a sample's exports must never block: see docs/sandbox.md.
# allow_list: /etc/vedette/allow.txt

# Read events from a broker and publish findings to it.
# broker:
#   url: mqtts://broker.example:8883
#   username: agent-1                     # must equal `name` under the ACL in mosquitto.acl
#   password_file: /etc/vedette/mqtt-password   # or the systemd credential `mqtt-password`
#   ca_file: /etc/vedette/ca.pem          # by default, the system's; the certificate is always checked
# name: agent-1                           # by default, the host name

# queue:
#   daily_budget: 50                      # questions put to analysts each day (UTC)
#   cap: 2000                             # past this, the host with the most loses its least useful questions

# limits:
#   processes: 120000
#   retention_days: 90                    # for findings, incidents, reports and past processes
#   findings_files: 20                    # rotated files of 256 MiB each

# miss_cost: 4                            # how many false alarms a missed attack costs, from 2 to 100
# false_alarm_budget: 0.001               # the share of processes that may be false alarms

# tuning:
#   - {rule: "A rule's id or title", level: off, reason: Our logon script matches it}

# suppressions:
#   - image: backup-agent.exe
#     host: "files-*"
#     reason: Deletes its own shadow copies each night
#     expires: 2030-01-31

# fleet:
#   role: member
#   trusted_keys: ["the line that `vedette fleet keygen` printed"]
