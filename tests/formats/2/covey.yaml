format: 2
branch: main
lead: redaktor

chains: {one: [worker]}  # mine
