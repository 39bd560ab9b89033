format: 1
branch: main
lead: worker
