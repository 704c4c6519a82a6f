"""The objective, as sums over rows, and the reducers that run them."""
