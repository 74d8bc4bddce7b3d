"""Write two TSV matrices restricted to their common genes, and noise of the first one's size.

Usage: common_genes.py FIRST SECOND FIRST_OUTPUT SECOND_OUTPUT NOISE_OUTPUT
"""

import sys

import numpy as np
import pandas as pd


def main(first_path: str, second_path: str, *output_paths: str) -> None:
    first = pd.read_csv(first_path, sep="\t", index_col=0)
    second = pd.read_csv(second_path, sep="\t", index_col=0)
    genes = first.index.intersection(second.index).rename("gene")
    values = np.random.default_rng(1).normal(size=(len(genes), first.shape[1]))
    noise = pd.DataFrame(values, index=genes, columns=first.columns)
    for matrix, path in zip((first.loc[genes], second.loc[genes], noise), output_paths, strict=True):
        matrix.copy().reset_index().to_parquet(path, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
