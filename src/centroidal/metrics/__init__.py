"""A metric is a distance together with its rule for a center."""
