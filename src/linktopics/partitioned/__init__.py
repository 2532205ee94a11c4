"""Fitting a collection that no one machine holds, on a Dask cluster.

The documents stay on the workers, as Arrow tables. The client holds the vocabulary, the topics, the
communities, and one sample of fixed size. Start with `partitioned_fit.fit_partitions`.

    partitioned_fit      the stages, their checkpoint, and starting again after a loss
    partition_reading    files or a Dask DataFrame, read, counted and joined with their links
    partition_tables     the columns of those tables, and moving their rows between workers
    neighbourhoods       the sample, and shards that keep communities together
    refinement           every document's community, by EM over all partitions
    partitioned_chain    the topic sampler, over the shards
    result_tables        the Parquet tables of each document's topics and missing links
"""
