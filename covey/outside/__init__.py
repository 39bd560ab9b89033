"""Outside systems: verifying their webhook requests, finding the events in them, and reading and answering tickets."""
