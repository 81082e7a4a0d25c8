# EAAMARL's views of a process in DARPA CDM. Each feature is 0 or 1 and is named VIEW:VALUE, such as
# event:EVENT_READ or net:443. The fifth view, ProcessAll, is the union of these four.
needs_own_facts: true

extractors:
  provenance_views:
    - {name: event, says: 'performed {value}', table: ProcessEvent, prefix: X0_}
    - {name: exec, says: 'ran as {value}', table: ProcessExec, prefix: X1_}
    - {name: parent, says: 'was started by {value}', table: ProcessParent, prefix: X2_}
    - {name: net, says: 'used the address or port {value}', table: ProcessNetflow, prefix: X3_}
