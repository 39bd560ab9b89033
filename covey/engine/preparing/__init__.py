"""Making a code repository's work tree usable: installing into it, and running its own commands."""
