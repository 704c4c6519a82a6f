"""Estimates of the Hessian, their factors, and conjugate gradients."""
