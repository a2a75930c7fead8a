# For `promtool test rules`. Beside each series that must fire is one that must not.
rule_files: [../../docs/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'nmtx_malloc_bytes{pid="1",process="App",owner="libleak.so"}', values: 0+1048576x240}
      - {series: 'nmtx_malloc_bytes{pid="1",process="App",owner="libcache.so"}', values: 0x180 900000000x60}
      - {series: 'nmtx_resident_bytes{pid="1",process="App",kind="thread_stacks"}', values: 0+1048576x240}
      - {series: 'nmtx_resident_bytes{pid="1",process="App",kind="java_heap"}', values: 0+1048576x240}
      - {series: 'nmtx_start_time_seconds{pid="1",process="App"}', values: 0x240}
      - {series: 'nmtx_container_unreclaimable_bytes{pid="1",process="App"}', values: 0+3x240}
      - {series: 'nmtx_container_limit_bytes{pid="1",process="App"}', values: 1000x240}
      - {series: 'nmtx_start_time_seconds{pid="2",process="Full"}', values: 0x240}
      - {series: 'nmtx_container_unreclaimable_bytes{pid="2",process="Full"}', values: 950x240}
      - {series: 'nmtx_container_limit_bytes{pid="2",process="Full"}', values: 1000x240}
      - {series: 'nmtx_mappings{pid="1",process="App"}', values: 10x240}
      - {series: 'nmtx_mappings_limit{pid="1",process="App"}', values: 100x240}
      - {series: 'nmtx_mappings{pid="2",process="Full"}', values: 85x240}
      - {series: 'nmtx_mappings_limit{pid="2",process="Full"}', values: 100x240}
      - {series: 'nmtx_ledger_age_seconds{pid="1",process="App"}', values: 60x240}
      - {series: 'nmtx_ledger_age_seconds{pid="2",process="Full"}', values: 0+60x240}
      - {series: 'nmtx_up{pid="1",process="App"}', values: 1x238 0 0}
      - {series: 'nmtx_up{pid="2",process="Full"}', values: 1x200 0x40}
    alert_rule_test:
      - {eval_time: 1h, alertname: NmtxNativeMemoryGrowing, exp_alerts: []}
      - {eval_time: 119m, alertname: NmtxContainerWillReachLimit, exp_alerts: []}
      - eval_time: 4h
        alertname: NmtxNativeMemoryGrowing
        exp_alerts:
          - exp_labels: {severity: warning, pid: "1", process: App, owner: libleak.so}
            exp_annotations:
              summary: libleak.so in App keeps growing, by 60MiB an hour
              description: "`nmtx 1 diagnose since=3h` names the code."
      - eval_time: 4h
        alertname: NmtxResidentMemoryGrowing
        exp_alerts:
          - exp_labels: {severity: warning, pid: "1", process: App, kind: thread_stacks}
            exp_annotations:
              summary: Resident thread_stacks of App keeps growing
              description: "`nmtx 1 diagnose since=3h` names the cause."
      - eval_time: 4h
        alertname: NmtxContainerNearLimit
        exp_alerts:
          - exp_labels: {severity: critical, pid: "2", process: Full}
            exp_annotations:
              summary: The container of Full is at 95% of its limit
              description: "`nmtx 2 resident` shows where the memory is."
      - eval_time: 4h
        alertname: NmtxContainerWillReachLimit
        exp_alerts:
          - exp_labels: {severity: warning, pid: "1", process: App}
            exp_annotations:
              summary: The container of App reaches its limit within 4 hours, at this rate
              description: "`nmtx 1 diagnose since=1h` names the cause."
      - eval_time: 4h
        alertname: NmtxMappingsNearLimit
        exp_alerts:
          - exp_labels: {severity: critical, pid: "2", process: Full}
            exp_annotations:
              summary: Full has 85% of the mappings that the OS allows
              description: "`nmtx 2 diagnose` names the code that makes them."
      - eval_time: 4h
        alertname: NmtxLedgerStale
        exp_alerts:
          - exp_labels: {severity: warning, pid: "2", process: Full}
            exp_annotations:
              summary: The resident memory of Full was last measured 4h 0m 0s ago
              description: "`nmtx 2 resident` measures it now, and `statistics` names what has stopped."
      - eval_time: 4h
        alertname: NmtxProcessNotAnswering
        exp_alerts:
          - exp_labels: {severity: warning, pid: "2", process: Full}
            exp_annotations:
              summary: Full does not answer nmtx
              description: Process 2 may be stopped, frozen or out of file descriptors.
