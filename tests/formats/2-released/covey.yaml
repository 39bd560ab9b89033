format: 2
branch: main
lead: support

chains: {one: [worker]}
sources:
  zammad: {"url": "http://127.0.0.1:1", "token_env": "DESK_TOKEN"}
