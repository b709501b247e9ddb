# Prometheus alert rules. TailraceDown expects the scrape job to be named "tailrace".
groups:
  - name: tailrace
    rules:
      - alert: TailraceHalted
        expr: tailrace_halted == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has halted with {{ $labels.reason }}. Run `tailrace status` for the remedy."

      - alert: TailraceStalled
        expr: tailrace_state{state="stalled"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write its log, or its thread is stuck. It will halt if that goes on."

      - alert: TailraceNotConnected
        expr: sum without (state) (tailrace_state{state=~"starting|reconnecting"}) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach its source. Run `tailrace status` for the problem."

      - alert: TailraceDown
        expr: up{job="tailrace"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: TailraceLagging
        expr: tailrace_lag_seconds > 60 unless ignoring (state) tailrace_state{state="halted"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind its source."

      - alert: TailraceReconnectsRunningOut
        expr: 0 < tailrace_budget_used{budget="reconnect_cycles"} >= 0.8 * tailrace_budget_max
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps losing its stream, and will halt if that goes on."

      - alert: TailraceConsumerNearExpiry
        expr: tailrace_consumer_headroom_bytes / ignoring (consumer) group_left tailrace_log_max_bytes < 0.2
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Consumer {{ $labels.consumer }} loses its place once the log grows by {{ $value | humanizePercentage }} of its limit."

      - alert: TailraceConsumerFailing
        expr: tailrace_consumer_failing == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Consumer {{ $labels.consumer }} keeps failing. Run `tailrace consumers` for the cause."

      - alert: TailraceConsumerLagging
        expr: tailrace_consumer_lag_seconds > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Consumer {{ $labels.consumer }} has left a change waiting for {{ $value | humanizeDuration }}."

      - alert: TailraceConsumerDeadLetters
        expr: tailrace_consumer_dead_letters > 0
        labels: { severity: warning }
        annotations:
          summary: "Consumer {{ $labels.consumer }} has set {{ $value }} transactions aside. Run `tailrace consumers dead-letters {{ $labels.consumer }}`."

      - alert: TailracePublisherNotConnected
        expr: tailrace_publisher_state{state="connecting"} == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach its NATS stream. Run `tailrace status` for the cause."

      - alert: TailracePublisherStuck
        expr: tailrace_publisher_state{state="stuck"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot publish to NATS. Run `tailrace status` for the cause."
