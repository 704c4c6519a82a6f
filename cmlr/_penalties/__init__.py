"""Penalties. They know coefficients, and nothing of rows."""
