"""How long each thing that covey holds on this machine stays, and freeing it."""
