"""Screens: cheap arithmetic with a proven error bound, which leaves few rows to the definition."""
