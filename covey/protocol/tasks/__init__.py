"""Tasks, what they wait for, and chains of them."""
