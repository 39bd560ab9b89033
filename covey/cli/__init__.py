"""The command line: parse, call an operation, show the result."""
