# Ten rules of every family, with limits that the load never reaches.
rules:
  - {name: budget, signal: spend, per: fleet, limit: 1000000, window: day}
  - {name: burn, signal: spend, limit: 1000000, window: 5m}
  - {name: failing, signal: error_rate, limit: 100%, window: 5m}
  - {name: outage, signal: error_rate, per: target, limit: 100%, window: 2m}
  - {name: volume, signal: actions, limit: 100000000, window: 10m}
  - {name: steps, signal: actions, per: run, limit: 1000000}
  - {name: allow-list, signal: actions, unless: {target: "service-*"}, limit: 0}
  - {name: streak, signal: retry_streak, limit: 1000, window: 10m}
  - {name: loops, signal: repeats, per: run, limit: 1000, window: 10m}
  - {name: flagged, signal: anomalies, limit: 2, window: 1h}
