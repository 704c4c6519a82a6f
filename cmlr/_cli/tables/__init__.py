"""From a file to the rows that a model learns from or scores, and from results to a file."""
