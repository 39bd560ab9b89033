"""File formats and rules. Pure: a snapshot, an input and the time go in, changes come out."""
