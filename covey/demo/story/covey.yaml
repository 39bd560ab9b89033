format: 1
lead: redaktor
notify_env: []
budgets:
  dispatch: {usd: 2, turns: 12}
