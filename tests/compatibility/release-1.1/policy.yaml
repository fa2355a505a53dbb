mode: enforce
timezone: Europe/Berlin
default_cost: 0.01
prices:
  "qwen-*": {input: 0.4, cached: 0.1, output: 1.2}
  "m-*": {input: 3, output: 15}
grades:
  G3: [wire_transfer, "db_drop*"]
  G0: [search, "read_*"]
tools:
  payout: {amounts: {payout: amount}}
  lookup: {labels: {customer: order.customer}}
  "http_*": {target: url}
  bash: {ignore: [description]}
tell_model: true
pinned:
  - {match: {agent: coder}, text: "Delete nothing until the user confirms."}
rules:
  - {name: budget, signal: spend, limit: $10}
  - {name: daily, signal: spend, per: fleet, limit: 200, window: day}
  - {name: monthly, signal: tokens, per: labels.customer, limit: 9000000, window: month}
  - {name: refund, signal: amounts.refund, match: {action: refund}, required: true,
     limit: 500, window: action, effect: cap}
  - {name: wires, signal: actions, match: {grade: G3}, limit: 0, approvals: 2}
  - {name: night, signal: actions, match: {hours: "22:00-06:00", days: [sat, sun]},
     unless: {target: "*.example.com"}, limit: 1000, window: 1 hour}
  - {name: errors, signal: errors, per: run, outcomes: [error, empty], limit: 1}
  - {name: failing, signal: error_rate, per: target, limit: 90%, window: 5m, min_actions: 50}
  - {name: retries, signal: retries, limit: 100}
  - {name: streak, signal: retry_streak, limit: 50, window: 10m}
  - {name: loops, signal: repeats, per: run, limit: 100}
  - {name: ping-pong, signal: reentries, per: run, limit: 10}
  - {name: long, signal: duration, per: run, limit: 2h, effect: warn}
  - {name: full, signal: context, limit: 90%, effect: warn}
  - {name: spread, signal: targets, per: action, limit: 100}
  - {name: strangers, signal: new_targets, limit: 10, window: 1h, effect: warn}
  - {name: surge, signal: surge, of: spend, limit: 5, window: 10m, effect: warn}
  - {name: flagged, signal: anomalies, match: {anomaly: "pii*"}, limit: 5}
  - {name: runs, signal: tripped_runs, limit: 5}
  - {name: share, signal: tripped_runs, limit: 90%, window: 1h, min_actions: 50}
  - {name: payouts, signal: amounts.payout, limit: 500, window: action, effect: hold}
  - {name: rate-limited, signal: errors, per: target, match: {error: "*429*"}, parallel: once,
     limit: 3, window: 30s, effect: cap}
  - {name: same-failure, signal: failure_streak, limit: 6}
