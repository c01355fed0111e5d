"""The one way to the data: where the rows are, and the steps that run on them."""
