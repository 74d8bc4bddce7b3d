#!/usr/bin/env python3
"""Differential co-expression in blocked float32 NumPy: the peer of `corank differential`.

It writes the pairs with the largest |z| and their permutation FDR, and each gene's rewiring score and p-value.
Tiles fit the cache and run on a thread each. The two groups' products add up to a fixed total, so a permutation
takes one matrix product, and pairs are ordered by tanh|atanh r_b - atanh r_a|, which takes no logarithm.
"""
import argparse
import os
from concurrent.futures import ThreadPoolExecutor

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TILE = 256
BIN_COUNT = 1 << 16
LIMIT = np.float32(1 - 2**-20)


def read_standardized(path: str) -> tuple[pa.ChunkedArray, np.ndarray]:
    table = pq.read_table(path)
    values = np.column_stack([column.to_numpy() for column in table.columns[1:]]).astype(np.float32)
    values -= values.mean(1, keepdims=True)
    values /= values.std(1, keepdims=True)
    return table["gene"], values


class Labeling:
    """A split of the samples, as the factors that give both groups' correlations from one product."""

    def __init__(self, values: np.ndarray, first: np.ndarray) -> None:
        group = values[:, first]
        rest = np.delete(values, first, 1)
        self.unit = (group - group.mean(1, keepdims=True)) / (group.std(1, keepdims=True) * np.float32(len(first) ** 0.5))
        rest_norm = rest.std(1) * np.float32(rest.shape[1] ** 0.5)
        self.ratio = group.std(1) * np.float32(len(first) ** 0.5) / rest_norm
        self.scale = 1 / rest_norm
        # Each gene's total is 0, so the means of both groups fold into one rank-one term.
        self.mean = group.sum(1) * np.float32((1 / len(first) + 1 / rest.shape[1]) ** 0.5) / rest_norm


def estimate_threshold(a: np.ndarray, b: np.ndarray, fraction: float) -> np.float32:
    i, j = np.random.default_rng(0).integers(len(a), size=(2, 100_000))
    r_a = np.einsum("ij,ij->i", a[i], a[j]) / a.shape[1]
    r_b = np.einsum("ij,ij->i", b[i], b[j]) / b.shape[1]
    return np.float32(np.quantile(np.abs(r_b - r_a) / (1.000001 - r_a * r_b), max(0, 1 - 1.1 * fraction)))


def find_bins(keys: np.ndarray) -> np.ndarray:
    return (keys * np.float32(BIN_COUNT - 1)).astype(np.int32)


def compare_rows(start: int, values: np.ndarray, labelings: list[Labeling], threshold: np.float32) -> tuple:
    """Return the squared changes, the permuted histogram and the observed pairs of one row of tiles."""
    rows = slice(start, start + TILE)
    square_sums = np.zeros((len(labelings), len(values)), np.float32)
    null_keys, pairs = [], []
    for column_start in range(start, len(values), TILE):
        columns = slice(column_start, column_start + TILE)
        total = values[rows] @ values[columns].T
        r_a, r_b, change, work = np.empty((4, *total.shape), np.float32)
        for index, labeling in enumerate(labelings):
            np.matmul(labeling.unit[rows], labeling.unit[columns].T, out=r_a)
            np.multiply(total, labeling.scale[rows, None], out=r_b)
            r_b *= labeling.scale[columns]
            np.multiply(r_a, labeling.ratio[rows, None], out=work)
            work *= labeling.ratio[columns]
            r_b -= work
            r_b -= np.multiply(labeling.mean[rows, None], labeling.mean[columns], out=work)
            np.subtract(r_b, r_a, out=change)
            if column_start == start:
                change = np.triu(change, 1)
            square_sums[index, rows] += np.einsum("ij,ij->i", change, change)
            square_sums[index, columns] += np.einsum("ij,ij->j", change, change)
            np.subtract(np.float32(1.00001), np.multiply(r_a, r_b, out=work), out=work)
            keys = np.divide(np.abs(change, out=change), work, out=work).ravel()
            hits = np.flatnonzero(keys >= threshold)
            if index > 0:
                null_keys.append(keys[hits])
                continue
            i, j = np.divmod(hits.astype(np.int32), total.shape[1])
            pairs.append((i + start, j + column_start, r_a.ravel()[hits], r_b.ravel()[hits], keys[hits]))
    histogram = np.bincount(find_bins(np.concatenate(null_keys)), minlength=BIN_COUNT)
    return square_sums, histogram, [np.concatenate(column) for column in zip(*pairs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrices", nargs=2)
    parser.add_argument("output", help="the pairs, as Parquet; the genes go to OUTPUT.genes")
    parser.add_argument("--top", type=int, required=True)
    parser.add_argument("--permutations", type=int, default=10)
    args = parser.parse_args()
    genes, a = read_standardized(args.matrices[0])
    _, b = read_standardized(args.matrices[1])
    values = np.hstack([a, b])
    random = np.random.default_rng(1)
    groups = [np.arange(a.shape[1])] + [random.permutation(values.shape[1])[: a.shape[1]] for _ in range(args.permutations)]
    labelings = [Labeling(values, group) for group in groups]
    threshold = estimate_threshold(a, b, args.top / (len(a) * (len(a) - 1) / 2))

    square_sums, null_counts, parts = np.zeros(len(a)), np.zeros(BIN_COUNT, np.int64), []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for sums, histogram, pairs in pool.map(lambda start: compare_rows(start, values, labelings, threshold), range(0, len(a), TILE)):
            square_sums = square_sums + sums
            null_counts = null_counts + histogram
            parts.append(pairs)
    i, j, r_a, r_b, keys = (np.concatenate(column) for column in zip(*parts))
    observed = np.bincount(find_bins(keys), minlength=BIN_COUNT)
    ratios = (1 + null_counts[::-1].cumsum()[::-1]) / args.permutations / np.maximum(1, observed[::-1].cumsum()[::-1])
    fdr = np.minimum.accumulate(np.where(observed > 0, np.minimum(ratios, 1), 1)).astype(np.float32)
    best = np.argsort(-keys)[: args.top]
    r_a, r_b = r_a[best], r_b[best]
    z = np.arctanh(r_b.clip(-LIMIT, LIMIT)) - np.arctanh(r_a.clip(-LIMIT, LIMIT))
    z /= np.float32((1 / (a.shape[1] - 3) + 1 / (b.shape[1] - 3)) ** 0.5)
    names = genes.combine_chunks()
    columns = {"gene_a": pa.DictionaryArray.from_arrays(i[best], names), "gene_b": pa.DictionaryArray.from_arrays(j[best], names)}
    columns |= {"value": r_b - r_a, "r_a": r_a, "r_b": r_b, "z": z, "fdr": fdr[find_bins(keys[best])]}
    pq.write_table(pa.table(columns), args.output, compression="none", use_dictionary=["gene_a", "gene_b"])

    rewiring = np.sqrt(square_sums / (len(a) - 1))
    scores = (rewiring - rewiring.mean(0)) / rewiring.std(0)
    null_scores = np.sort(scores[1:], axis=None)
    p_values = (1 + len(null_scores) - np.searchsorted(null_scores, scores[0])) / (1 + len(null_scores))
    pq.write_table(pa.table({"gene": names, "rewiring": rewiring[0], "p_value": p_values}), args.output + ".genes")


if __name__ == "__main__":
    main()
