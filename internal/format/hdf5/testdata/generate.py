#!/usr/bin/env python3
"""Write the test files of package hdf5 to the current directory. Requires h5py."""
import h5py
import numpy as np


def write_supported(path: str) -> None:
    # Element i of each numeric dataset is i % 100 - 20, or i % 100 if it is unsigned.
    values = np.arange(35 * 9) % 100 - 20
    with h5py.File(path, "w") as file:
        file.attrs["title"] = "Größe"
        file.attrs["shape"] = [35, 9]
        file.attrs["columns"] = ["a", "", "bc"]
        numbers = file.create_group("numbers")
        for dtype in ("i1", "<i2", "<i4", ">i4", "<i8", "<f2", "<f4", ">f4", "<f8"):
            numbers.create_dataset(dtype, data=values.astype(dtype))
        numbers.create_dataset("deep_tree", data=values.astype("i1"), chunks=(4,))
        numbers.create_dataset("gzip", data=values, chunks=(100,), compression="gzip", shuffle=True, fletcher32=True)
        numbers.create_dataset("lzf", data=values.astype("f4"), chunks=(200,), compression="lzf")
        numbers.create_dataset("long_chunk", data=values, chunks=(1000,), maxshape=(None,), compression="gzip")
        numbers.create_dataset("matrix", data=values.reshape(35, 9), chunks=(16, 4), compression="gzip")
        file.create_dataset("unsigned", data=(values + 20).astype("u2") * 600)
        file.create_dataset("mask", data=[True, False, True])
        file.create_dataset("unwritten_chunk", shape=(6,), chunks=(2,), dtype="f8", fillvalue=7)[2:4] = 1
        strings = file.create_group("strings")
        strings.create_dataset("fixed", data=np.array([b"x", b"", b"gene1"]), chunks=(2,), compression="gzip", shuffle=True)
        strings.create_dataset("größe", data=["x", "", "gene1"], dtype=h5py.string_dtype())
        file.create_dataset("compound", data=np.zeros(2, [("a", "i4")]))


def write_dense_links(path: str) -> None:
    # A non-ASCII name puts the links of a group of over eight members in a fractal heap.
    with h5py.File(path, "w") as file:
        target = file.create_dataset("target", data=[7])
        for count in (9, 300):
            group = file.create_group(str(count))
            for index in range(count):
                group[f"Größe {index:03d}"] = target


if __name__ == "__main__":
    write_supported("supported.h5")
    h5py.File("latest.h5", "w", libver="latest").close()
    write_dense_links("dense_links.h5")
