"""Reading the backlogs of other tools, and filing what is unfinished in them."""
