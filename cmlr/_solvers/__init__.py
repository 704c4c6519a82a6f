"""Minimisers. They see an objective only through its sums, and say why they stopped."""
