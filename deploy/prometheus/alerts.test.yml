# promtool test rules alerts.test.yml
# Each case has a stream that should raise its alert, and one that comes close and should not.
rule_files: [alerts.yml]
evaluation_interval: 15s
tests:
  - name: a service that is gone or never ready, not one that is starting
    interval: 1m
    input_series:
      - {series: 'up{job="intima", instance="gone"}', values: 1 0x5}
      - {series: 'intima_ready{instance="stuck"}', values: 0x5}
      - {series: 'intima_ready{instance="starting"}', values: 0 0 1x4}
    alert_rule_test:
      - {alertname: IntimaDown, eval_time: 1m}
      - alertname: IntimaDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: intima, instance: gone}
            exp_annotations: {summary: "gone does not answer, or its workers do not start."}
          - exp_labels: {severity: critical, instance: stuck}
            exp_annotations: {summary: "stuck does not answer, or its workers do not start."}

  - name: a replica that vanishes
    interval: 1m
    input_series:
      - {series: 'intima_replicas{job="intima", instance="0"}', values: 2x9}
      - {series: 'intima_replicas{job="intima", instance="1"}', values: 2x3 stale}
    alert_rule_test:
      - {alertname: IntimaReplicaMissing, eval_time: 3m}
      - alertname: IntimaReplicaMissing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: intima}
            exp_annotations: {summary: Nobody serves the scanners of 1 of the replicas.}

  - name: a stopped recording, at once
    interval: 1m
    input_series:
      - {series: 'intima_recording_failed{stream="bad"}', values: 0 1}
      - {series: 'intima_recording_failed{stream="good"}', values: 0 0}
    alert_rule_test:
      - alertname: IntimaRecordingStopped
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, stream: bad}
            exp_annotations: {summary: A full or slow disk has stopped the recording of bad.}

  - name: 2% of results late, not 0.5%
    interval: 1m
    input_series:
      - {series: 'intima_latency_seconds_bucket{stream="bad", stage="total", le="0.05"}', values: 0+980x5}
      - {series: 'intima_latency_seconds_bucket{stream="bad", stage="total", le="0.1"}', values: 0+1000x5}
      - {series: 'intima_latency_seconds_bucket{stream="bad", stage="total", le="+Inf"}', values: 0+1000x5}
      - {series: 'intima_latency_seconds_bucket{stream="good", stage="total", le="0.05"}', values: 0+995x5}
      - {series: 'intima_latency_seconds_bucket{stream="good", stage="total", le="0.1"}', values: 0+1000x5}
      - {series: 'intima_latency_seconds_bucket{stream="good", stage="total", le="+Inf"}', values: 0+1000x5}
    alert_rule_test:
      - alertname: IntimaHighLatency
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, stream: bad}
            exp_annotations: {summary: Over 1% of the results of bad take more than 50 ms.}

  - name: drops and losses together, not a few drops or an idle stream
    interval: 1m
    input_series:
      - {series: 'intima_frames_received_total{stream="bad"}', values: 0+992x5}
      - {series: 'intima_frames_dropped_total{stream="bad", reason="overload"}', values: 0+8x5}
      - {series: 'intima_frames_lost_total{stream="bad"}', values: 0+8x5}
      - {series: 'intima_frames_received_total{stream="good"}', values: 0+1000x5}
      - {series: 'intima_frames_dropped_total{stream="good", reason="overload"}', values: 0+8x5}
      - {series: 'intima_frames_lost_total{stream="good"}', values: 0x5}
      - {series: 'intima_frames_received_total{stream="idle"}', values: 9x5}
      - {series: 'intima_frames_dropped_total{stream="idle", reason="overload"}', values: 9x5}
      - {series: 'intima_frames_lost_total{stream="idle"}', values: 0x5}
    alert_rule_test:
      - alertname: IntimaFramesDropped
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, stream: bad}
            exp_annotations: {summary: 1.6% of the frames of bad are dropped or lost.}

  - name: messages that keep being rejected, not a single one
    interval: 15s
    input_series:
      - {series: 'intima_frames_rejected_total{stream="bad", reason="malformed"}', values: 0+1x12}
      - {series: 'intima_frames_rejected_total{stream="good", reason="malformed"}', values: 0 1x11}
    alert_rule_test:
      - alertname: IntimaFramesRejected
        eval_time: 2m30s
        exp_alerts:
          - exp_labels: {severity: warning, stream: bad, reason: malformed}
            exp_annotations: {summary: "Messages for bad are rejected: malformed."}

  - name: silent, never heard and misconfigured sources, not a frozen one
    interval: 1m
    input_series:
      - {series: 'intima_stream_state{stream="silent", state="disconnected"}', values: 0 1x3}
      - {series: 'intima_stream_state{stream="wrong", state="misconfigured"}', values: 1x4}
      - {series: 'intima_stream_state{stream="frozen", state="frozen"}', values: 1x4}
      - {series: 'intima_stream_state{stream="frozen", state="disconnected"}', values: 0x4}
      - {series: 'intima_source_connected{source="tcp://unheard:5555"}', values: 0x4}
    alert_rule_test:
      - alertname: IntimaSourceSilent
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, stream: silent, state: disconnected}
            exp_annotations: {summary: Nothing arrives from silent.}
          - exp_labels: {severity: warning, source: "tcp://unheard:5555"}
            exp_annotations: {summary: "Nothing arrives from tcp://unheard:5555."}
      - alertname: IntimaSourceMisconfigured
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, stream: wrong, state: misconfigured}
            exp_annotations: {summary: wrong is misconfigured; its page says what to fix.}

  - name: a worker that was replaced, for ten minutes
    interval: 1m
    input_series:
      - {series: 'intima_worker_restarts_total{instance="a", reason="died"}', values: 0 1x14}
      - {series: 'intima_worker_restarts_total{instance="a", reason="hung"}', values: 0x15}
    alert_rule_test:
      - alertname: IntimaWorkerRestarts
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, reason: died}
            exp_annotations: {summary: A worker of a died and was replaced.}
      - {alertname: IntimaWorkerRestarts, eval_time: 12m}

  - name: a wall lost while scanning, not an idle or frozen probe
    interval: 1m
    input_series:
      - {series: 'intima_last_tracking_timestamp_seconds{stream="lost"}', values: 900x20}
      - {series: 'intima_last_tracking_timestamp_seconds{stream="frozen"}', values: 900x20}
      - {series: 'intima_last_tracking_timestamp_seconds{stream="idle"}', values: 0x20}
      - {series: 'intima_last_tracking_timestamp_seconds{stream="tracking"}', values: 0+60x20}
      - {series: 'intima_stream_state{stream="lost", state="live"}', values: 1x20}
      - {series: 'intima_stream_state{stream="frozen", state="live"}', values: 0x20}
      - {series: 'intima_stream_state{stream="idle", state="live"}', values: 1x20}
      - {series: 'intima_stream_state{stream="tracking", state="live"}', values: 1x20}
    alert_rule_test:
      - alertname: IntimaWallLost
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: info, stream: lost}
            exp_annotations: {summary: "lost is scanning, but has had no wall for over a minute."}
