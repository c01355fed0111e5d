"""The command line: commands, reading and writing tables, and the report."""
