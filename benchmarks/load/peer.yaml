# One daily budget, in onedoor's policy language. It wants every action to name its undoing.
policies:
  - {action_type: refund, compensating_command: refund, tier: 1, dry_run: false}
  - action_type: buy
    compensating_command: refund
    tier: 2
    dry_run: false
    cost_param: eur
    caps: {eur_day: 1000000}
    bounds: {numeric: {eur: {min: 0.01, max: 1000}}, required: [eur]}
