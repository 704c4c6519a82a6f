"""All of `partial_fit`: its update, and the state that it keeps between calls."""
