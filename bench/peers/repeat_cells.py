#!/usr/bin/env python3
"""Write a 10x MatrixMarket directory that holds copy_count copies of each cell of another."""
import argparse
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.csv as csv
import scipy.io


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input_directory", type=Path)
    parser.add_argument("copy_count", type=int)
    parser.add_argument("output_directory", type=Path)
    args = parser.parse_args()
    counts = scipy.io.mmread(args.input_directory / "matrix.mtx", spmatrix=False)
    gene_count, cell_count = counts.shape
    total_cell_count = cell_count * args.copy_count
    args.output_directory.mkdir(parents=True, exist_ok=True)
    options = csv.WriteOptions(include_header=False, delimiter=" ", batch_size=1 << 16)
    with open(args.output_directory / "matrix.mtx", "wb") as output:
        output.write(b"%%MatrixMarket matrix coordinate integer general\n")
        output.write(f"{gene_count} {total_cell_count} {counts.nnz * args.copy_count}\n".encode())
        for offset in range(0, total_cell_count, cell_count):
            entries = {"gene": counts.row + 1, "cell": counts.col + (offset + 1), "count": counts.data}
            csv.write_csv(pa.table(entries), output, options)
    shutil.copy(args.input_directory / "features.tsv", args.output_directory)
    (args.output_directory / "barcodes.tsv").write_text("".join(f"C{i:07d}-1\n" for i in range(total_cell_count)))


if __name__ == "__main__":
    main()
