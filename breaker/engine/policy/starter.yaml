# The starter policy. Edit it freely: every version is kept, and a draft can be backtested first.
#
# A rule sets a `limit` on a `signal`, `per` subject (an agent, unless it says otherwise), over a `window`
# (for ever, if it names none). Going above the limit opens that subject's breaker until a person
# re-authorizes it. `effect: cap` refuses only the one action, and `effect: warn` only logs.
# These rules stop a run rather than its agent where they can, and cap where waiting helps.

mode: enforce       # with `observe` every rule only warns; kills, pauses and a server that is away still stop
timezone: UTC       # when a `day` or a `month` begins
default_cost: 0.01  # USD charged for a model call that gives no figures

# Grades say how much harm an action can do, from G0 (reads) to G3 (cannot be undone).
# Tools that are not listed are G2. Model calls and hand-offs are G0.
# grades:
#   G3: [wire_transfer, "db_drop*"]
#   G0: [search, "read_*"]

rules:
  # Errors. `match` picks the actions that count, so good model calls cannot hide failing tools.
  # `unless` leaves actions out, and `parallel: once` counts a batch that fails together as one failure.
  - {name: failing-tools, signal: error_rate, per: run, match: {kind: tool},
     limit: 80%, window: 5m, min_actions: 20, parallel: once}
  - {name: failing-tools-without-run, signal: error_rate, match: {kind: tool}, unless: {run: "*"},
     limit: 80%, window: 5m, min_actions: 20, parallel: once}
  # An outage is capped until it passes, and a fallback keeps working.
  - {name: provider-down, signal: error_rate, per: target, match: {kind: model},
     limit: 80%, window: 45s, min_actions: 20, effect: cap}
  - {name: service-down, signal: error_rate, per: target, match: {kind: tool},
     limit: 80%, window: 45s, min_actions: 20, parallel: once, effect: cap}
  - {name: failing-models, signal: error_rate, match: {kind: model}, unless: {target: "*"},
     limit: 80%, window: 45s, min_actions: 20, effect: cap}

  # Spend, in USD. Re-authorizing never resets a budget. Your channels are told at 80%.
  - {name: daily-budget, signal: spend, per: fleet, limit: 200, window: day}
  - {name: run-budget, signal: spend, per: run, limit: 100, window: day}
  - {name: burn-rate, signal: spend, limit: 10, window: 5m, effect: cap}
  # A cap holds back only agents that ask first. This rule and `runaway-flood` stop the others.
  - {name: runaway-spend, signal: spend, limit: 20, window: 5m}

  # Volume.
  - {name: flood, signal: actions, limit: 1000, window: 5m, effect: cap}
  - {name: runaway-flood, signal: actions, limit: 2000, window: 5m}
  - {name: steps, signal: actions, per: run, limit: 10000}

  # Loops. `repeats` scores the recent steps that brought nothing new.
  - {name: loop, signal: repeats, per: run, limit: 4, window: 24h}
  - {name: loop-without-run, signal: repeats, unless: {run: "*"}, limit: 4, window: 10m}
  # The hand-off budget is shared by every helper in a run. A re-entry is a hand-off that it has made before.
  - {name: hand-offs, signal: actions, per: run, match: {kind: handoff}, limit: 30, window: 1h}
  - {name: ping-pong, signal: reentries, per: run, limit: 5}
  # Starting a new run is no escape: these two stop an agent whose runs keep failing, or keep tripping.
  - {name: same-failure, signal: failure_streak, limit: 6}
  - {name: tripping-runs, signal: tripped_runs, limit: 25%, window: 1h, min_actions: 10}

  # Anomalies that agents or outside detectors report.
  - {name: flagged, signal: anomalies, limit: 2, window: 1h}
  # These three only warn, since what is unusual depends on the fleet. Drop `effect` to enforce one.
  - {name: surge, signal: surge, of: spend, limit: 5, window: 1h, effect: warn}
  - {name: new-targets, signal: new_targets, limit: 10, window: 1h, effect: warn}
  - {name: full-context, signal: context, per: run, limit: 90%, effect: warn}

  # More to copy:
  # - {name: customer-budget, signal: spend, per: labels.customer, limit: 10, window: day, effect: cap}
  # - {name: rate-limited, signal: errors, per: target, match: {error: "*429*"},
  #    limit: 3, window: 30s, effect: cap}
  # - {name: blast-radius, signal: targets, limit: 50, window: 1h}
  # - {name: slow-run, signal: duration, per: run, limit: 2h}
  # - {name: big-refund, signal: amounts.refund, match: {action: refund}, required: true,
  #    limit: 500, window: action, effect: cap}
  # - {name: night, signal: actions, match: {grade: G3, hours: "22:00-06:00"}, limit: 0, approvals: 2}
  # - {name: strangers, signal: actions, match: {action: "http_*"}, unless: {target: ["*.example.com"]},
  #    limit: 0, effect: cap}
