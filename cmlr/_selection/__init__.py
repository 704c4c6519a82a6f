"""Choosing the penalty: grids, folds and their scores."""
