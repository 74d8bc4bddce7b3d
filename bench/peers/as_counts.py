#!/usr/bin/env python3
"""Usage: as_counts.py SOURCE LOG_BASE MAX_GENES OUT

Write at most MAX_GENES random genes of the TSV matrix SOURCE as input for the ensemble. A LOG_BASE of 0
means that SOURCE holds counts. Otherwise its logarithms are exponentiated, scaled to a median of 500 and
rounded. A gene with over 10% missing values is dropped, and other missing values become their gene's median.
"""
import sys

import numpy as np
import pandas as pd


def convert_logarithms(logarithms: pd.DataFrame, log_base: float) -> pd.DataFrame:
    logarithms = logarithms.dropna(thresh=int(0.9 * logarithms.shape[1]))
    linear = log_base ** logarithms.apply(lambda row: row.fillna(row.median()), axis=1)
    return (linear * 500 / np.median(linear.to_numpy())).round().astype("int64")


def main(source: str, log_base: str, max_genes: str, out: str) -> None:
    matrix = pd.read_csv(source, sep="\t", index_col=0)
    if float(log_base) > 0:
        matrix = convert_logarithms(matrix, float(log_base))
    if len(matrix) > int(max_genes):
        rows = np.random.default_rng(1).choice(len(matrix), int(max_genes), replace=False)
        matrix = matrix.iloc[np.sort(rows)]
    matrix.to_csv(out, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
