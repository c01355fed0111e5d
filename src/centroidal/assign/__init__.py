"""Assignment: finding the nearest centers for the rows of one block."""
