# Prometheus alert rules for Breaker. They expect the scrape job to be named "breaker".
# `max by` keeps one alert for each cause, even where several servers of one installation are scraped.
groups:
  - name: breaker-health
    rules:
      - alert: BreakerDown
        expr: absent(up{job="breaker"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Breaker server answers, so agents are being refused.
          description: Check /healthz, the database, and the scrape token.

      - alert: BreakerJobStalled
        expr: max by (name) (breaker_job_stalled) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The background job {{ $labels.name }} has stalled.
          description: Decisions go on, but notifications may not. Run `breaker jobs`, and check the worker and beat.

      - alert: BreakerChannelFailing
        expr: max by (fleet, channel) (breaker_channel_failing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Channel {{ $labels.channel }} of {{ $labels.fleet }} is failing.
          description: Settings → Channels in the console says why.

      - alert: BreakerNotificationsLate
        expr: max by (fleet, channel) (breaker_oldest_pending_notification_seconds) > 600
        labels: {severity: critical}
        annotations:
          summary: A notification for {{ $labels.fleet }} has waited over ten minutes on channel {{ $labels.channel }}.
          description: A trip or a kill may have reached nobody. Look at the console.

      - alert: BreakerFleetHasNoChannel
        expr: >-
          max by (fleet) (breaker_channels) == 0
          and max by (fleet) (increase(breaker_actions_total[1d])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Agents work in {{ $labels.fleet }}, but nobody would be told of a trip.
          description: Add a channel under Settings → Channels.

      - alert: BreakerDrillFailed
        expr: max by (fleet) (breaker_drill_failing) == 1
        labels: {severity: critical}
        annotations:
          summary: The latest drill of {{ $labels.fleet }} failed.
          description: The Readiness page says which check.

      - alert: BreakerAuditBroken
        expr: max(breaker_audit_broken) == 1
        labels: {severity: critical}
        annotations:
          summary: The audit log does not verify.
          description: Run `breaker audit verify` to find the first bad entry.

  - name: breaker-fleets
    rules:
      - alert: BreakerTripUnanswered
        expr: max by (fleet) (breaker_oldest_waiting_trip_seconds) > 900
        labels: {severity: critical}
        annotations:
          summary: A breaker in {{ $labels.fleet }} has waited over 15 minutes for a person.
          description: Acknowledge, probe or re-authorize it in the console.

      - alert: BreakerKillEngaged
        expr: max by (fleet) (breaker_kills_engaged) > 0
        labels: {severity: warning}
        annotations:
          summary: A kill is engaged in {{ $labels.fleet }}.
          description: It lasts until a person releases it.

      - alert: BreakerFleetNearLimit
        expr: max by (fleet, rule) (breaker_meter_used / (breaker_meter_limit > 0)) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.fleet }} has used {{ $value | humanizePercentage }} of the limit of {{ $labels.rule }}."
          description: This rule counts the whole fleet, so passing its limit affects every agent.
