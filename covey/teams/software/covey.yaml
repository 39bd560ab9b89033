format: 2
lead: planner

# On projects, so many changes are worked on at a time.
parallel: 3

# The longest that the project's setup, or one run of its tests, may take.
check_timeout: 10m

# In a chain, this role accepts the work or sends it back.
reviewers: [reviewer]

# covey chain feature "Add a --verbose option"
chains:
  feature:
    rounds: 3
    steps:
      - role: planner
        order: Write the plan
      - role: implementer
        order: Carry out the plan, or answer the review
      - role: reviewer
        order: Review the change against the plan

# Spending stops at $5 a run and $20 a day unless you say otherwise.
# budgets: {run: 5, day: 20}
