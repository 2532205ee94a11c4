"""What every other package builds on. Nothing here knows of documents or models.

errors, progress          what users are told, and the checks on options
threads, resources        how many threads to use, and how much memory is free
processes                 worker processes, for Python code that holds the GIL
atomic, output_kinds      writing a file safely, and recognising our own earlier output
container                 the model file: a ZIP archive of JSON and arrays
fields, migrations        declaring what is stored, and reading earlier formats
kernel, lanes             compiling with Numba, and SIMD vectors for kernels
arrays, sparse_rows       array types, and operations on sparse matrices
subspace, kmeans          truncated SVD and k-means
plot                      the style that all figures share
"""
