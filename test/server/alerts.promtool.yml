rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="tailrace", instance="well"}', values: 1x10 }
      - { series: 'up{job="tailrace", instance="gone"}', values: 0x10 }
      - { series: 'tailrace_halted{instance="well", reason="data_gap"}', values: 0x10 }
      - { series: 'tailrace_halted{instance="stuck", reason="data_gap"}', values: 1x10 }
      - { series: 'tailrace_state{instance="stuck", state="halted"}', values: 1x10 }
      - { series: 'tailrace_state{instance="slow", state="halted"}', values: 0x10 }
      - { series: 'tailrace_state{instance="well", state="stalled"}', values: 0x10 }
      - { series: 'tailrace_state{instance="well", state="reconnecting"}', values: 0 1 1 0x7 }
      - { series: 'tailrace_state{instance="blocked", state="stalled"}', values: 1x10 }
      - { series: 'tailrace_state{instance="cut-off", state="starting"}', values: 0x10 }
      - { series: 'tailrace_state{instance="cut-off", state="reconnecting"}', values: 1x10 }
      - { series: 'tailrace_lag_seconds{instance="well"}', values: 1x10 }
      - { series: 'tailrace_lag_seconds{instance="slow"}', values: 90x10 }
      - { series: 'tailrace_lag_seconds{instance="stuck"}', values: 90x10 }
      - { series: 'tailrace_budget_used{instance="well", budget="reconnect_cycles"}', values: 0x10 }
      - { series: 'tailrace_budget_max{instance="well", budget="reconnect_cycles"}', values: 0x10 }
      - { series: 'tailrace_budget_used{instance="slow", budget="reconnect_cycles"}', values: 4x10 }
      - { series: 'tailrace_budget_max{instance="slow", budget="reconnect_cycles"}', values: 5x10 }
      - { series: 'tailrace_log_max_bytes{instance="well"}', values: 1000x10 }
      - { series: 'tailrace_consumer_headroom_bytes{instance="well", consumer="search"}', values: 900x10 }
      - { series: 'tailrace_consumer_headroom_bytes{instance="well", consumer="mailer"}', values: 100x10 }
      - { series: 'tailrace_publisher_state{instance="well", state="publishing"}', values: 1x10 }
      - { series: 'tailrace_publisher_state{instance="well", state="stuck"}', values: 0x10 }
      - { series: 'tailrace_publisher_state{instance="locked-out", state="stuck"}', values: 1x10 }
      - { series: 'tailrace_publisher_state{instance="well", state="connecting"}', values: 0 1 1 0x7 }
      - { series: 'tailrace_publisher_state{instance="cut-off", state="connecting"}', values: 1x10 }
      - { series: 'tailrace_consumer_failing{instance="well", consumer="search"}', values: 0 1 1 0x7 }
      - { series: 'tailrace_consumer_failing{instance="well", consumer="billing"}', values: 1x10 }
      - { series: 'tailrace_consumer_lag_seconds{instance="well", consumer="search"}', values: 60x10 }
      - { series: 'tailrace_consumer_lag_seconds{instance="well", consumer="mailer"}', values: 1000x10 }
      - { series: 'tailrace_consumer_dead_letters{instance="well", consumer="search"}', values: 0x10 }
      - { series: 'tailrace_consumer_dead_letters{instance="well", consumer="audit"}', values: 2x10 }
    promql_expr_test:
      - expr: sum by (alertname, instance, consumer) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="TailraceHalted", instance="stuck"}', value: 1 }
          - { labels: '{alertname="TailraceStalled", instance="blocked"}', value: 1 }
          - { labels: '{alertname="TailraceNotConnected", instance="cut-off"}', value: 1 }
          - { labels: '{alertname="TailraceDown", instance="gone"}', value: 1 }
          - { labels: '{alertname="TailraceLagging", instance="slow"}', value: 1 }
          - { labels: '{alertname="TailraceReconnectsRunningOut", instance="slow"}', value: 1 }
          - { labels: '{alertname="TailraceConsumerNearExpiry", instance="well", consumer="mailer"}', value: 1 }
          - { labels: '{alertname="TailraceConsumerFailing", instance="well", consumer="billing"}', value: 1 }
          - { labels: '{alertname="TailraceConsumerLagging", instance="well", consumer="mailer"}', value: 1 }
          - { labels: '{alertname="TailraceConsumerDeadLetters", instance="well", consumer="audit"}', value: 1 }
          - { labels: '{alertname="TailracePublisherNotConnected", instance="cut-off"}', value: 1 }
          - { labels: '{alertname="TailracePublisherStuck", instance="locked-out"}', value: 1 }
