# Example rules for Prometheus. They take the servers of one installation to be the job "countersign".
groups:
  - name: countersign
    rules:
      - alert: CountersignServerDown
        expr: up{job="countersign"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer. There, run: systemctl status deployd"}
      - alert: CountersignChangesBlocked
        expr: min(countersign_changes_blocked) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Nothing can be deployed or rolled back. Run: deployctl doctor"}
      - alert: CountersignServerCutOff
        expr: countersign_database_up == 0 or countersign_quorum == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot reach PostgreSQL or etcd"}
      - alert: CountersignLeaderChangesOften
        expr: sum(increase(countersign_receipts_total{kind="leader.elected"}[15m])) > 3
        labels: {severity: warning}
        annotations: {summary: "The leader keeps changing. Check etcd's disks and network"}
      - alert: CountersignNodesUnreachable
        expr: max(countersign_nodes_unreachable) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} nodes have no link. Run: deployctl nodes"}
      - alert: CountersignRolloutFailed
        expr: sum(increase(countersign_receipts_total{kind="rollout.failed"}[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "A rollout failed. Run: deployctl status"}
      - alert: CountersignRolloutPaused
        expr: max(countersign_rollouts{state="paused"}) > 0
        for: 4h
        labels: {severity: warning}
        annotations: {summary: "A paused rollout is keeping its project from other changes"}
      - alert: CountersignExceptionUnreviewed
        expr: max(countersign_exceptions_unreviewed) > 0
        for: 1d
        labels: {severity: warning}
        annotations: {summary: "A break-glass or on-call change waits for: deployctl review"}
      - alert: CountersignDrift
        expr: max(countersign_drifted) > 0
        for: 2h
        labels: {severity: warning}
        annotations: {summary: "Hosts differ from what was approved. Run: deployctl status"}
      - alert: CountersignAppUnhealthy
        expr: max by (org, project) (countersign_instances_unhealthy) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.project }} is unhealthy on {{ $value }} nodes. Run: deployctl status {{ $labels.project }} --org {{ $labels.org }}"}
      - alert: CountersignScheduleFailing
        expr: max by (org, project, runbook) (countersign_schedule_failing) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A scheduled run of {{ $labels.runbook }} in {{ $labels.project }} failed or was missed. Run: deployctl status {{ $labels.project }} --org {{ $labels.org }}"}
      - alert: CountersignScheduleStalled
        expr: time() - max by (org, project, runbook) (countersign_schedule_next_timestamp_seconds) > 3600
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.runbook }} in {{ $labels.project }} was due over an hour ago, and has not started. Run: deployctl status {{ $labels.project }} --org {{ $labels.org }}"}
      - alert: CountersignAppUnchecked
        expr: max by (org, project) (countersign_instances_unchecked) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The health of {{ $labels.project }} cannot be checked on {{ $value }} nodes. Run: deployctl status {{ $labels.project }} --org {{ $labels.org }}"}
      - alert: CountersignNodeStateDamaged
        expr: max by (org, project) (countersign_instances_damaged) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} nodes of {{ $labels.project }} have damaged state. Run: deployctl status {{ $labels.project }} --org {{ $labels.org }}"}
      - alert: CountersignAppUnrecorded
        expr: max by (org, project) (countersign_instances_unrecorded) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} nodes have something of {{ $labels.project }} that the database does not know of. Run: deployctl status {{ $labels.project }} --org {{ $labels.org }}"}
      - alert: CountersignNodeReverted
        expr: max by (org, project) (countersign_instances_reverted) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} nodes have lost what {{ $labels.project }} had deployed there, and have not caught up. Run: deployctl status {{ $labels.project }} --org {{ $labels.org }}"}
      - alert: CountersignAgentNotReporting
        expr: max by (org, project) (countersign_instances_not_reporting) > 0
        for: 1d
        labels: {severity: info}
        annotations: {summary: "{{ $value }} nodes of {{ $labels.project }} have an agent that is too old to report. Run: deployctl status {{ $labels.project }} --org {{ $labels.org }}"}
      - alert: CountersignWebhookFailing
        expr: max(countersign_webhooks_failing) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Receipts are not being delivered. Run: deployctl webhook list"}
      - alert: CountersignCertificateExpires
        expr: countersign_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations: {summary: "The API's certificate on {{ $labels.instance }} expires within 14 days"}
      - alert: CountersignDiskLow
        expr: countersign_disk_free_bytes < 2^30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has under 1 GiB for its git cache"}
