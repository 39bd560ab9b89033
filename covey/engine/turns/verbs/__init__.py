"""What a role can do in its turn. Each verb is defined once, for every door."""
