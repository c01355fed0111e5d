"""Center rules: how the members of a cluster become its center."""
