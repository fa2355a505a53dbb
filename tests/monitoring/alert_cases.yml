# For `promtool test rules`.
rule_files: [../../deploy/alerts.yml]
tests:
  - name: every cause fires its alert once, though two servers report it
    interval: 1m
    input_series:
      - {series: 'up{job="breaker",instance="a"}', values: 0x90}
      - {series: 'breaker_job_stalled{name="notifications"}', values: 1x90}
      - {series: 'breaker_channel_failing{fleet="sick",channel="1",instance="a"}', values: 1x90}
      - {series: 'breaker_channel_failing{fleet="sick",channel="1",instance="b"}', values: 1x90}
      - {series: 'breaker_oldest_pending_notification_seconds{fleet="sick",channel="1"}', values: 0+60x90}
      - {series: 'breaker_channels{fleet="sick"}', values: 0x90}
      - {series: 'breaker_actions_total{fleet="sick"}', values: 0+1x90}
      - {series: 'breaker_drill_failing{fleet="sick"}', values: 1x90}
      - {series: breaker_audit_broken, values: 1x90}
      - {series: 'breaker_oldest_waiting_trip_seconds{fleet="sick"}', values: 0+60x90}
      - {series: 'breaker_kills_engaged{fleet="sick"}', values: 1x90}
      - {series: 'breaker_meter_used{fleet="sick",rule="daily"}', values: 90x90}
      - {series: 'breaker_meter_limit{fleet="sick",rule="daily"}', values: 100x90}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}) == 1)
        eval_time: 80m
        exp_samples: [{labels: "{}", value: 10}]

  - name: a healthy installation is quiet
    interval: 1m
    input_series:
      - {series: 'up{job="breaker",instance="a"}', values: 0x90}
      - {series: 'up{job="breaker",instance="b"}', values: 1x90}
      - {series: 'breaker_job_stalled{name="notifications"}', values: 0x90}
      - {series: 'breaker_channel_failing{fleet="well",channel="1"}', values: 0x77 1 1 1 1}
      - {series: 'breaker_oldest_pending_notification_seconds{fleet="well",channel="1"}', values: 30x90}
      - {series: 'breaker_channels{fleet="unused"}', values: 0x90}
      - {series: 'breaker_actions_total{fleet="unused"}', values: 7x90}
      - {series: 'breaker_drill_failing{fleet="well"}', values: 0x90}
      - {series: breaker_audit_broken, values: 0x90}
      - {series: 'breaker_oldest_waiting_trip_seconds{fleet="well"}', values: 600x90}
      - {series: 'breaker_kills_engaged{fleet="well"}', values: 0x90}
      - {series: 'breaker_meter_used{fleet="well",rule="none-allowed"}', values: 1x90}
      - {series: 'breaker_meter_limit{fleet="well",rule="none-allowed"}', values: 0x90}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 80m
        exp_samples: []
