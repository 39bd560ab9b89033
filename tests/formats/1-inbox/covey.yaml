format: 1
branch: main
lead: lead
