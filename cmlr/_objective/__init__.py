"""The objective, as sums over rows, and the sources and reducers that run them."""
