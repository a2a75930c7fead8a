# Prometheus alert rules for the metrics of `nmtx serve`. Tune the sizes to your services.
groups:
  - name: nmtx
    rules:
      # Growth in each of three hours, so that a cache that fills once stays quiet.
      - alert: NmtxNativeMemoryGrowing
        expr: |
          delta(nmtx_malloc_bytes[1h]) > 16 * 2^20
          and delta(nmtx_malloc_bytes[1h] offset 1h) > 16 * 2^20
          and delta(nmtx_malloc_bytes[1h] offset 2h) > 16 * 2^20
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.owner }} in {{ $labels.process }} keeps growing, by {{ $value | humanize1024 }}B an hour"
          description: "`nmtx {{ $labels.pid }} diagnose since=3h` names the code."

      # The kinds that malloc's counters cannot see.
      - alert: NmtxResidentMemoryGrowing
        expr: |
          delta(nmtx_resident_bytes{kind!~"malloc|java_heap|file"}[1h]) > 16 * 2^20
          and delta(nmtx_resident_bytes[1h] offset 1h) > 16 * 2^20
          and delta(nmtx_resident_bytes[1h] offset 2h) > 16 * 2^20
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Resident {{ $labels.kind }} of {{ $labels.process }} keeps growing"
          description: "`nmtx {{ $labels.pid }} diagnose since=3h` names the cause."

      # The limit is memory.high where that is the lower. A cgroup with no memory.stat has no such series.
      - alert: NmtxContainerNearLimit
        expr: nmtx_container_unreclaimable_bytes / nmtx_container_limit_bytes > 0.9
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The container of {{ $labels.process }} is at {{ $value | humanizePercentage }} of its limit"
          description: "`nmtx {{ $labels.pid }} resident` shows where the memory is."

      # Not in the first two hours, when every JVM grows.
      - alert: NmtxContainerWillReachLimit
        expr: |
          predict_linear(nmtx_container_unreclaimable_bytes[1h], 4 * 3600) > nmtx_container_limit_bytes
          and time() - nmtx_start_time_seconds > 2 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The container of {{ $labels.process }} reaches its limit within 4 hours, at this rate"
          description: "`nmtx {{ $labels.pid }} diagnose since=1h` names the cause."

      - alert: NmtxMappingsNearLimit
        expr: nmtx_mappings / nmtx_mappings_limit > 0.8
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.process }} has {{ $value | humanizePercentage }} of the mappings that the OS allows"
          description: "`nmtx {{ $labels.pid }} diagnose` names the code that makes them."

      # The rules on resident memory and on mappings see nothing newer than the ledger.
      - alert: NmtxLedgerStale
        expr: nmtx_ledger_age_seconds > 30 * 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The resident memory of {{ $labels.process }} was last measured {{ $value | humanizeDuration }} ago"
          description: "`nmtx {{ $labels.pid }} resident` measures it now, and `statistics` names what has stopped."

      - alert: NmtxProcessNotAnswering
        expr: nmtx_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.process }} does not answer nmtx"
          description: "Process {{ $labels.pid }} may be stopped, frozen or out of file descriptors."
