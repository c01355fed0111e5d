"""Rows as they are stored: dense, sparse or on a GPU. A block holds data, and no more."""
