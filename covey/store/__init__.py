"""The only code that runs git: snapshots, transactions, the index and work trees."""
