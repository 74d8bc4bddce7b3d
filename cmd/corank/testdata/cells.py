#!/usr/bin/env python3
"""Write cells.h5ad: UMI counts of the genes of `corank simulate --tutorial --genes 600`, in three cell types."""
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse

GENE_COUNT = 600
MODULE_SIZE = 40
DONOR_COUNT = 14
CELL_COUNTS = {"B": 150, "T": 100, "platelet": 4}
ACTIVE_MODULES = {"B": [0, 1, 2], "T": [3], "platelet": []}


def simulate_counts(rng: np.random.Generator) -> np.ndarray:
    means = rng.lognormal(-2.8, 0.7, GENE_COUNT)
    means[: 4 * MODULE_SIZE] = 0.7
    blocks = []
    for cell_type, cell_count in CELL_COUNTS.items():
        rates = np.outer(rng.lognormal(0, 0.4, cell_count), means)
        for module in ACTIVE_MODULES[cell_type]:
            rates[:, module * MODULE_SIZE : (module + 1) * MODULE_SIZE] *= rng.gamma(1, 1, (cell_count, 1))
        blocks.append(rng.poisson(rates))
    return np.vstack(blocks)


def set_encoding(node: h5py.HLObject, name: str, version: str) -> None:
    node.attrs.update({"encoding-type": name, "encoding-version": version})


def write_table(file: h5py.File, name: str, columns: dict[str, list[str]]) -> None:
    group = file.create_group(name)
    set_encoding(group, "dataframe", "0.2.0")
    group.attrs["_index"] = "_index"
    group.attrs["column-order"] = np.array(list(columns)[1:], h5py.string_dtype())
    for column, values in columns.items():
        set_encoding(group.create_dataset(column, data=values, dtype=h5py.string_dtype()), "string-array", "0.2.0")


def main() -> None:
    counts = scipy.sparse.csr_array(simulate_counts(np.random.default_rng(1)), dtype=np.float32)
    cell_types = [cell_type for cell_type, cell_count in CELL_COUNTS.items() for _ in range(cell_count)]
    with h5py.File(Path(__file__).with_suffix(".h5ad"), "w") as file:
        set_encoding(file, "anndata", "0.1.0")
        matrix = file.create_group("X")
        set_encoding(matrix, "csr_matrix", "0.1.0")
        matrix.attrs["shape"] = counts.shape
        for name in ("data", "indices", "indptr"):
            matrix.create_dataset(name, data=getattr(counts, name), compression="gzip", shuffle=True)
        cells = range(len(cell_types))
        donors = [f"d{index % DONOR_COUNT}" for index in cells]
        write_table(file, "obs", {"_index": [f"cell{index}" for index in cells], "celltype": cell_types, "donor": donors})
        write_table(file, "var", {"_index": [f"G{index + 1:05d}" for index in range(GENE_COUNT)]})


if __name__ == "__main__":
    main()
