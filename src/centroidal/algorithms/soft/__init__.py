"""Soft k-means: every row pulls on every center, by its membership."""
