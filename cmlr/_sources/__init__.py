"""Where a fit's rows are: in memory, in a stream or on Dask. Each answers the sums of `_loss`."""
