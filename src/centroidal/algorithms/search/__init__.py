"""The search for good centers, before Lloyd's loop runs on all the rows."""
