"""The public classes: each checks its input, calls an algorithm and holds the result."""
