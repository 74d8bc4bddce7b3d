package network

// Cut selects edges. The zero value selects all, and the fields that are set combine.
type Cut struct {
	// MaxRank, if positive, retains HRR or MR, or any other score of which lower is better, up to it.
	MaxRank float64 `json:"max_rank,omitzero"`
	// MinValue, if set, retains values (or magnitudes, in an absolute network) of at least this, as float32.
	MinValue *float64 `json:"min_value,omitzero"`
	// Top, if set, retains the best of what remains.
	Top Amount `json:"top,omitzero"`
}

// IsZero reports whether the cut selects every edge.
func (c Cut) IsZero() bool { return c.MaxRank == 0 && c.MinValue == nil && c.Top == "" }

// Amount is a number of edges, such as "250000", "10M" or "1.5k", or a percentage, such as "5%".
type Amount string
