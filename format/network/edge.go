package network

import "github.com/corank/corank/format/table"

// Edge joins the genes A < B.
type Edge struct {
	A, B int32
	// RankAB is B's rank among A's neighbors. Both ranks are NoRank in an unranked network.
	RankAB, RankBA int32
	Value, Score   float32
}

// NoRank is the rank in a network that has none.
const NoRank = table.MissingInt

// From returns the edge from the side of gene: the other gene, its rank among the neighbors of
// gene, and the reverse rank.
func (e Edge) From(gene int32) (neighbor, rank, reverseRank int32) {
	if gene == e.A {
		return e.B, e.RankAB, e.RankBA
	}
	return e.A, e.RankBA, e.RankAB
}

// The scores that are computed from an edge's other fields.
const (
	HRR   = "hrr"   // the larger of the two ranks
	MR    = "mr"    // their geometric mean
	Value = "value" // the value, or its magnitude if the network is absolute
)

// Scoring defines the meaning and direction of a network's scores.
type Scoring struct {
	// Name is HRR, MR, Value, or the name of any other score.
	Name          string `json:"name"`
	LowerIsBetter bool   `json:"lower_is_better"`
	// Absolute means that values are ordered and cut by their magnitude.
	Absolute bool `json:"absolute"`
}

// IsRanked reports whether edges have ranks.
func (s Scoring) IsRanked() bool { return s.Name == HRR || s.Name == MR }

// MeetsThreshold reports whether score is as good as limit or better.
func (s Scoring) MeetsThreshold(score, limit float32) bool {
	if s.LowerIsBetter {
		return score <= limit
	}
	return score >= limit
}

// Block is consecutive edges, column by column.
type Block struct {
	A, B           []int32
	RankAB, RankBA []int32
	Value, Score   []float32
	// Extra holds the columns that Manifest.Extra names. NaN is null.
	Extra [][]float32
}

// Len returns the number of edges.
func (b *Block) Len() int { return len(b.A) }

// Edge returns the edge at row i.
func (b *Block) Edge(i int) Edge {
	return Edge{b.A[i], b.B[i], b.RankAB[i], b.RankBA[i], b.Value[i], b.Score[i]}
}
