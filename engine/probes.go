package engine

import (
	"fmt"

	"github.com/corank/corank/engine/internal/probes"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/format/workmatrix"
)

const probeMapDigestKey = "probe_map_digest"

// mapProbes sets b.probeMap from b.Probes, if that is set. It excludes the rows of m that do not map to
// exactly one gene, because a probe that two genes shared would give them a correlation of 1.
// A gene without a label of its own gets those of its probes.
func (b *builder) mapProbes(m *workmatrix.Matrix) error {
	if b.Probes == nil {
		return nil
	}
	genesByProbe, err := (*sheetfile.Sheet)(b.Probes).GetProbeGenes(m.Genes)
	if err != nil {
		return err
	}
	geneByProbe := make([]string, len(genesByProbe))
	inheritedLabels := annotation.GeneLabels{}
	var unmappedCount, ambiguousCount int
	for probe, geneIDs := range genesByProbe {
		switch len(geneIDs) {
		case 0:
			m.ExclusionReasons[probe] = "no gene"
			unmappedCount++
		case 1:
			geneByProbe[probe] = geneIDs[0]
			inheritedLabels.Add(geneIDs[0], m.Labels[m.Genes[probe]])
		default:
			m.ExclusionReasons[probe] = "several genes"
			ambiguousCount++
		}
	}
	m.Labels = annotation.MergeLabels(m.Labels, inheritedLabels)
	b.probeMap = probes.NewMap(geneByProbe)
	b.derivedParameters[probeMapDigestKey] = computeValueDigest(geneByProbe)
	b.Infof("%d probes measure %d genes; left out %d that have no gene, and %d that have several",
		len(genesByProbe)-unmappedCount-ambiguousCount, b.probeMap.Len(), unmappedCount, ambiguousCount)
	if b.probeMap.Len() < 2 {
		return fmt.Errorf("%s: names %d genes for the probes of %s, but correlation needs two", b.Probes.Path, b.probeMap.Len(), m.Name)
	}
	// The best of this many probes correlates with every gene.
	const suspiciousProbeCount = 100
	if geneID, probeCount := b.probeMap.LargestGene(); probeCount >= suspiciousProbeCount {
		b.Warnf("%s gives %d probes to %q; if that means no gene, leave those fields empty", b.Probes.Path, probeCount, geneID)
	}
	return nil
}
