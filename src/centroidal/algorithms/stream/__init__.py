"""Clustering rows as they arrive."""
