#!/usr/bin/env python3
"""Print the seconds that pyarrow takes to read a network's edges, or check that both methods agree."""
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.dataset as ds


def read_stream(network: str) -> pa.Table:
    with subprocess.Popen(["corank", "edges", network, "--format", "arrow"], stdout=subprocess.PIPE) as corank:
        edges = pa.ipc.open_stream(pa.input_stream(corank.stdout, buffer_size=65536)).read_all()
    if corank.returncode:
        sys.exit(corank.returncode)
    return edges


def read_parquet(network: str) -> pa.Table:
    return ds.dataset(f"{network}/edges").to_table()


def main(method: str, network: str) -> None:
    if method == "compare":
        is_equal = read_stream(network).equals(read_parquet(network))
        print("the same table" if is_equal else "the tables differ")
        sys.exit(not is_equal)
    read = {"stream": read_stream, "parquet": read_parquet}[method]
    read(network)  # A warm-up, which fills the page cache and loads pyarrow's modules.
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()  # Neither method may reuse the pages of its warm-up.
    start = time.perf_counter()
    read(network)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
