"""`review:` in a role's file: its changes go to a reviewer until they are accepted."""
