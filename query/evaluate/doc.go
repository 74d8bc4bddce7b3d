// Package evaluate scores networks, and the measures behind them, against known biology.
//
// ScoreNetwork tests whether adjacent genes share annotation terms, and whether
// communities follow a list of guide genes. Sweep is its annotation part for a
// graph in memory. ScoreMatrix compares value, rank, MR and HRR on a matrix.
//
// An undefined score is NaN. No result depends on the thread count.
package evaluate
