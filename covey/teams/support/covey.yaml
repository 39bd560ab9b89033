format: 1
lead: support

# Tickets come from one of these. With `token_env` covey polls, so no public address is needed;
# with `secret_env`, `covey serve` takes webhooks at /hooks/<name>. Variables are named here, never their values.
#
# sources:
#   zammad:
#     url: https://help.example.org
#     token_env: ZAMMAD_TOKEN
#     groups: [Support]
#   github:
#     token_env: GITHUB_TOKEN
#     repositories: [owner/name]
#     strangers: true  # on a public repository your customers are strangers, and open no task without this
#   gitea:
#     url: https://git.example.org
#     token_env: GITEA_TOKEN
#     secret_env: GITEA_SECRET
#     repositories: [owner/name]

# Spending stops at $5 a run, and at $20 or 100 turns a day (1,000 with Zammad), unless you say otherwise.
# A ticket takes a turn for each answer.
# budgets: {run: 5, day: {usd: 20, turns: 1000}}
