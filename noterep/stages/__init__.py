"""DataFrame in, DataFrame out: kernels run a batch at a time on the executors."""
