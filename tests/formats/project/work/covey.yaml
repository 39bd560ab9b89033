format: 2
branch: main
lead: first

projects:
  shop: ../shop
