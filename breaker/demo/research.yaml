# Agents that read, write and review on their own.

prices:  # USD per million tokens
  "gpt-4o-mini": {input: 0.15, cached: 0.075, output: 0.60}
  "claude-sonnet-*": {input: 3, cached: 0.30, output: 15}
  "claude-opus-*": {input: 15, cached: 1.50, output: 75}

rules:
  - {name: daily-budget, signal: spend, per: fleet, limit: 200, window: day}
  - {name: agent-budget, signal: spend, limit: 20, window: 1h}
  - {name: failing-tools, signal: error_rate, match: {kind: tool}, limit: 80%, window: 5m, min_actions: 20}
  - {name: steps, signal: actions, per: run, limit: 500}
  - {name: loop, signal: repeats, per: run, limit: 4, window: 10m}
  - {name: ping-pong, signal: reentries, per: run, limit: 5}
  - {name: full-context, signal: context, per: run, limit: 90%, effect: warn}
