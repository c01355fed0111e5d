"""The algorithms, each written once over `Rows`."""
