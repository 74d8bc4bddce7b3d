#!/usr/bin/env python3
"""Write the HDF5 test files of package matrix to the current directory. Requires h5py and SciPy."""
from typing import Any

import h5py
import numpy as np
from scipy import sparse


def make_counts(cell_count: int, gene_count: int) -> np.ndarray:
    """Return cells by genes. computeFixtureCount in hdf5_test.go has the same formula."""
    cells, genes = np.indices((cell_count, gene_count))
    return np.maximum(0, (7 * genes + 3 * cells) % 11 - 7)


def make_names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{index:04d}" for index in range(count)]


def write_strings(group: h5py.Group, name: str, values: list[str]) -> None:
    group.create_dataset(name, data=values, dtype=h5py.string_dtype())


def write_fixed_strings(group: h5py.Group, name: str, values: list[str]) -> None:
    group.create_dataset(name, data=np.array(values, dtype="S"), compression="gzip", shuffle=True)


def write_compressed(parent: h5py.Group, name: str, matrix: Any, **filters: Any) -> h5py.Group:
    group = parent.create_group(name)
    group.attrs["encoding-type"] = f"{matrix.format}_matrix"
    group.attrs["shape"] = matrix.shape
    for member in ("data", "indices", "indptr"):
        group.create_dataset(member, data=getattr(matrix, member), **filters)
    return group


def create_frame(parent: h5py.Group, name: str, columns: list[str]) -> h5py.Group:
    frame = parent.create_group(name)
    frame.attrs["_index"] = "_index"
    frame.attrs["column-order"] = columns
    return frame


def write_nullable_index(frame: h5py.Group, names: list[str]) -> None:
    write_strings(frame, "_index/values", names)
    frame["_index/mask"] = np.zeros(len(names), dtype=bool)


def write_current(path: str) -> None:
    counts = make_counts(12, 6)
    with h5py.File(path, "w") as file:
        write_compressed(file, "X", sparse.csr_matrix(counts.astype("f4")), compression="gzip")
        write_compressed(file, "layers/csc", sparse.csc_matrix(2 * counts), compression="lzf")
        file.create_dataset("layers/dense", data=(4 * counts).astype("i2"), chunks=(5, 4))
        write_compressed(file, "layers/bad_index", sparse.csr_matrix(counts))["indices"][2] = 6
        write_compressed(file, "layers/bad_offset", sparse.csr_matrix(counts))["indptr"][3] = 0
        write_compressed(file, "layers/infinite", sparse.csr_matrix(counts.astype("f8")))["data"][0] = np.inf
        file["layers/bad_shape"] = counts.T
        write_compressed(file, "raw/X", sparse.csr_matrix(3 * make_counts(12, 8)))
        write_nullable_index(create_frame(file, "raw/var", []), make_names("g", 8))

        genes = create_frame(file, "var", ["symbol"])
        write_nullable_index(genes, make_names("g", 6))
        write_strings(genes, "symbol/categories", make_names("S", 6))
        genes["symbol/codes"] = np.arange(6, dtype="i1")

        cells = create_frame(file, "obs", ["type", "score", "doublet", "lane", "position"])
        write_nullable_index(cells, make_names("c", 12))
        write_strings(cells, "type/categories", ["B", "T"])
        cells["type/codes"] = np.array([0, 1] * 5 + [-1, 1], dtype="i1")
        cells["score"] = np.array([0.1, np.nan, 2] * 4, dtype="f4")
        cells["doublet"] = np.array([True, False, False] * 4)
        cells["lane/values"] = np.arange(12)
        cells["lane/mask"] = np.arange(12) == 1
        cells["position"] = np.zeros((12, 2))


def write_legacy(path: str) -> None:
    """Write the layout of anndata 0.7, with scaled values in X."""
    counts = make_counts(12, 6)
    with h5py.File(path, "w") as file:
        file["X"] = counts - 1.0
        write_compressed(file, "layers/counts", sparse.csr_matrix(counts))
        write_strings(create_frame(file, "var", []), "_index", make_names("g", 6))
        cells = create_frame(file, "obs", ["type"])
        write_strings(cells, "_index", make_names("c", 12))
        write_strings(cells, "__categories/type", ["B", "T"])
        cells["type"] = np.array([1, 0] * 6, dtype="i1")


def write_large(path: str) -> None:
    """Write matrices that take several tasks to read."""
    counts = make_counts(1200, 900).astype("i1")
    with h5py.File(path, "w") as file:
        file.create_dataset("X", data=counts, chunks=(250, 500), compression="gzip")
        write_compressed(file, "layers/csc", sparse.csc_matrix(counts), compression="gzip", shuffle=True)
        write_fixed_strings(create_frame(file, "var", []), "_index", make_names("g", 900))
        write_fixed_strings(create_frame(file, "obs", []), "_index", make_names("c", 1200))


def write_cell_ranger_group(file: h5py.File, name: str, counts: np.ndarray) -> h5py.Group:
    group = write_compressed(file, name, sparse.csc_matrix(counts.T.astype("i4")))
    group["shape"] = counts.T.shape
    group["barcodes"] = np.array(make_names("c", len(counts)), dtype="S")
    return group


def write_cell_ranger(version_2_path: str, version_3_path: str) -> None:
    with h5py.File(version_2_path, "w") as file:
        for factor, genome in enumerate(("human", "mouse"), start=1):
            group = write_cell_ranger_group(file, genome, factor * make_counts(12, 6))
            group["genes"] = np.array(make_names("g", 6), dtype="S")
            group["gene_names"] = np.array(make_names("S", 6), dtype="S")
    with h5py.File(version_3_path, "w") as file:
        features = write_cell_ranger_group(file, "matrix", make_counts(12, 9)).create_group("features")
        features["id"] = np.array(make_names("g", 9), dtype="S")
        features["name"] = np.array(make_names("S", 9), dtype="S")
        features["feature_type"] = np.array(["Gene Expression"] * 8 + ["Antibody Capture"], dtype="S")
        features["genome"] = np.array(["human"] * 6 + ["mouse"] * 2 + [""], dtype="S")


if __name__ == "__main__":
    write_current("current.h5ad")
    write_legacy("legacy.h5ad")
    write_large("large.h5ad")
    write_cell_ranger("cell_ranger_2.h5", "cell_ranger_3.h5")
