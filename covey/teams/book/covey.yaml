format: 1
lead: redaktor

# In a chain, these accept the work or send it back.
reviewers: [kontroler, krytyk]

# covey chain rozdzial "Chapter 3: the flood"
chains:
  rozdzial:
    rounds: 3
    steps:
      - role: sufler
        order: Find the passages for this chapter
      - role: piszacy-claude
        order: Write the chapter, or revise it after the reports
      - role: kontroler
        order: Check the chapter's facts
      - role: krytyk
        order: Judge the chapter

# Spending stops at $5 a run and $20 a day unless you say otherwise.
# budgets: {run: 5, day: 20}

# Names that must never appear, one a line. Keep the list outside the repository.
# names: {forbidden_file: ~/private/names.txt}
