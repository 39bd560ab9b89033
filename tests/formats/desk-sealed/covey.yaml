format: 2
lead: support
sources:
  zammad: {url: 'http://127.0.0.1:1', token_env: DESK_TOKEN}
