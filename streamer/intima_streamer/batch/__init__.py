"""`intima segment`'s work: one file in this process, or many on local cores or a Dask cluster."""
