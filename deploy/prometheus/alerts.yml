groups:
  - name: intima
    rules:
      - alert: IntimaDown
        expr: up{job="intima"} == 0 or intima_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or its workers do not start."

      - alert: IntimaReplicaMissing
        expr: max by (job) (intima_replicas) - count by (job) (intima_replicas) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Nobody serves the scanners of {{ $value }} of the replicas."

      - alert: IntimaRecordingStopped
        expr: intima_recording_failed == 1
        labels: {severity: critical}
        annotations:
          summary: "A full or slow disk has stopped the recording of {{ $labels.stream }}."

      # At 19 Hz the next frame is due after 52 ms.
      - alert: IntimaHighLatency
        expr: |
          histogram_quantile(0.99,
            sum by (instance, stream, le) (rate(intima_latency_seconds_bucket{stage="total"}[2m]))
          ) > 0.05
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the results of {{ $labels.stream }} take more than 50 ms."

      - alert: IntimaFramesDropped
        expr: |
          (
            sum without (reason) (rate(intima_frames_dropped_total[2m]))
            + rate(intima_frames_lost_total[2m])
          ) / (rate(intima_frames_received_total[2m]) + rate(intima_frames_lost_total[2m])) > 0.01
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the frames of {{ $labels.stream }} are dropped or lost."

      - alert: IntimaFramesRejected
        expr: rate(intima_frames_rejected_total[1m]) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Messages for {{ $labels.stream }} are rejected: {{ $labels.reason }}."

      # A frozen scanner is not silent: its adapter still reports.
      - alert: IntimaSourceSilent
        expr: intima_stream_state{state="disconnected"} == 1 or intima_source_connected == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Nothing arrives from {{ or $labels.stream $labels.source }}."

      - alert: IntimaSourceMisconfigured
        expr: intima_stream_state{state="misconfigured"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} is misconfigured; its page says what to fix."

      - alert: IntimaWorkerRestarts
        expr: increase(intima_worker_restarts_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A worker of {{ $labels.instance }} {{ $labels.reason }} and was replaced."

      # Probes lie idle for most of the day, so only a wall that was tracked lately counts.
      - alert: IntimaWallLost
        expr: |
          time() - intima_last_tracking_timestamp_seconds > 60 < 600
          and ignoring (state) intima_stream_state{state="live"} == 1
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.stream }} is scanning, but has had no wall for over a minute."
