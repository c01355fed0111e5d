"""k-medoids: centers that are rows."""
