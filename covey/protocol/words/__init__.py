"""What the author has said, and how it reaches the roles and the lead's record."""
