"""The commands that `init` proposes for a code repository, from the files at its root."""
