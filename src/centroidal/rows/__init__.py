"""Where the data lives. Algorithms see only `Rows`, which runs steps on blocks."""
