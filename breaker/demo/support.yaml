# Agents that talk to customers, and to their money.

prices:  # USD per million tokens
  "gpt-4o-mini": {input: 0.15, cached: 0.075, output: 0.60}
  "claude-sonnet-*": {input: 3, cached: 0.30, output: 15}

grades:
  G3: [refund, send_email, send_wire]
  G0: ["search_*", "read_*"]

rules:
  - {name: daily-budget, signal: spend, per: fleet, limit: 150, window: day}
  - {name: burn-rate, signal: spend, limit: 10, window: 5m}
  - {name: failing-tools, signal: error_rate, match: {kind: tool}, limit: 80%, window: 5m, min_actions: 20}
  - {name: same-retry, signal: retry_streak, limit: 5, window: 10m}
  - {name: email-flood, signal: actions, match: {action: send_email}, limit: 120, window: 5m}
  - {name: daily-refunds, signal: amounts.refund, match: {action: refund}, limit: 5000, window: 24h, effect: cap}
  - {name: wires, signal: actions, match: {action: send_wire}, limit: 0, effect: hold}
  - {name: flagged, signal: anomalies, limit: 2, window: 1h}
