"""Distances. `table.py` gives each its assigner and its center rule."""
