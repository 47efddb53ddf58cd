# For promtool: each alert is silent while all is well, and fires after the trouble that begins at
# ten minutes.
rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - series: 'muster_database_connections'
        values: 1+0x10
    alert_rule_test:
      - alertname: MusterGone
        eval_time: 9m
      - alertname: MusterGone
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No Muster service that stores anything is being scraped."

  - interval: 1m
    input_series:
      - series: 'muster_requests_total{door="http",outcome="ok"}'
        values: 0+600x50
      - series: 'muster_requests_total{door="http",outcome="unavailable"}'
        values: 0+0x10 0+60x40
    alert_rule_test:
      - alertname: MusterFailingRequests
        eval_time: 9m
      - alertname: MusterFailingRequests
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, door: http}
            exp_annotations:
              summary: "Over 2% of http requests are shed or fail."

  - interval: 1m
    input_series:
      - series: 'muster_unavailable_total{dependency="Redis"}'
        values: 0+0x10 0+60x40
    alert_rule_test:
      - alertname: MusterDependencyUnavailable
        eval_time: 9m
      - alertname: MusterDependencyUnavailable
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, dependency: Redis}
            exp_annotations:
              summary: "Muster cannot reach Redis."

  - interval: 1m
    input_series:
      - series: 'muster_request_seconds_bucket{method="SubmitCheckIn",le="1"}'
        values: 0+60x10 600+0x40
      - series: 'muster_request_seconds_bucket{method="SubmitCheckIn",le="5"}'
        values: 0+60x50
      - series: 'muster_request_seconds_bucket{method="SubmitCheckIn",le="+Inf"}'
        values: 0+60x50
    alert_rule_test:
      - alertname: MusterSlowCheckIns
        eval_time: 9m
      - alertname: MusterSlowCheckIns
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "One check-in in a hundred takes over a second."

  - interval: 1m
    input_series:
      - series: 'muster_check_ins_total{health="not_assessed"}'
        values: 0+0x10 0+60x40
    alert_rule_test:
      - alertname: MusterCheckInsNotAssessed
        eval_time: 9m
      - alertname: MusterCheckInsNotAssessed
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Check-ins are stored, but the rules service is not assessing them."

  - interval: 1m
    input_series:
      - series: 'muster_database_connections{instance="a",state="max"}'
        values: 8+0x50
      - series: 'muster_database_connections{instance="a",state="busy"}'
        values: 1+0x10 8+0x40
    alert_rule_test:
      - alertname: MusterPoolFull
        eval_time: 9m
      - alertname: MusterPoolFull
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "Every database connection of a is busy."

  - interval: 1m
    input_series:
      - series: 'muster_queue_wait_seconds{queue="jobs"}'
        values: 0+0x10 0+60x40
    alert_rule_test:
      - alertname: MusterQueueStuck
        eval_time: 9m
      - alertname: MusterQueueStuck
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, queue: jobs}
            exp_annotations:
              summary: "Work has waited over 15 minutes in the jobs queue."
