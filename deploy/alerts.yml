# Prometheus rules. They expect the scrape job to be named "proctor".
# Every API process reports the same figures, hence `max` and not `sum` across instances.
groups:
  - name: proctor
    rules:
      - alert: ProctorDown
        expr: max(up{job="proctor"}) == 0 or absent(up{job="proctor"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No API process answers, or the store is down.
      - alert: ProctorHasNoWorkers
        expr: max(proctor_slots) == 0 and max(proctor_backlog_samples) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Samples are waiting, and no worker can grade them.
      - alert: ProctorIsStalled
        expr: max(proctor_backlog_samples) > 0 and sum(increase(proctor_samples_graded_total[10m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Samples are waiting, and none has been graded for ten minutes. See /readyz.
      - alert: ProctorHasFaults
        expr: max by (team) (increase(proctor_faults_total[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Chunks of team {{ $labels.team }} keep meeting our faults. See the workers' logs.
      - alert: ProctorRunWaits
        expr: max by (team) (proctor_longest_wait_seconds) > 600
        labels: {severity: warning}
        annotations:
          summary: A run of team {{ $labels.team }} has not started in ten minutes.
