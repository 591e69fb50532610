"""One kind of job, on local workers or Dask, with limits and typed causes of failure."""
