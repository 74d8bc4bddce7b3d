package network

// Joint describes the input of a joint network: a matrix whose rows concatenate a gene's unit vectors
// from several studies. A gene that has no vector in a study has zeros there.
type Joint struct {
	// Studies is in the order of the columns, which is that of their digests.
	Studies []Study `json:"studies"`
	// Join is "inner" or "outer": whether a gene must be in every study, or in any.
	Join string `json:"join"`
	// Within names the sample column whose groups are the studies, if any.
	Within string `json:"within,omitempty"`
	// HasProvidedWeights is false if the weights were estimated from the values.
	HasProvidedWeights bool `json:"provided_weights,omitempty"`
	// Measure, RequestedSteps and MinOverlap are the options from which each study's vectors were computed.
	Measure        string   `json:"measure"`
	RequestedSteps []string `json:"requested_steps,omitempty"`
	MinOverlap     float64  `json:"min_overlap,omitempty"`
	// ExclusionReasons maps the ID of each gene whose row is zero to the reason.
	ExclusionReasons map[string]string `json:"-"`
}

// Study is one independently normalised part of a Joint.
type Study struct {
	Name string `json:"name"`
	// Digest covers the gene IDs and unit vectors, so a file and its stored normalisation share it.
	Digest string `json:"digest"`
	// GeneCount counts the genes that have a vector, and SampleCount the retained samples.
	GeneCount   int `json:"genes"`
	SampleCount int `json:"samples"`
	// Weight is the study's fraction of a pair's value. The weights sum to 1.
	Weight float64 `json:"weight"`
	// Steps lists the normalisation steps that ran, the matrix's own first.
	Steps []string `json:"steps"`
	// AutoVersion is as in Input.
	AutoVersion int `json:"auto_version,omitempty"`
	// Dropped lists the samples that those steps removed during the join.
	Dropped []DroppedSample `json:"-"`
}
