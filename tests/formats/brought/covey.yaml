format: 2
branch: main
lead: a
