"""The boundary: users' data, checked once and held as batches of rows."""
