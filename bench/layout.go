//go:build unix

package main

func init() { suites["layout"] = layoutPathway }

// layoutPathway times a complete figure, with its communities and labels, against igraph's layout alone.
func layoutPathway(b *bench) {
	b.build(b.arabidopsis(), "layout.net", "--max-rank", "100").run()
	pathway := b.path("layout-pathway.net")
	edges := b.path("layout-edges.tsv")
	guides := referencePath("data/studies/arabidopsis/guides/phenylpropanoid.tsv")
	corank("subgraph", b.path("layout.net"), "--guides", guides, "--vertices", "1000", "-o", pathway).run()
	corank("edges", pathway, "-o", edges).run()
	t := b.measure(corank("plot", "network", pathway, "-o", b.path("layout.svg")), rPeer("layout", edges))
	b.report("Lay out and draw a pathway of 1,000 genes", t[0], formatTiming("igraph's layout", t[1]), checkSpeedup(t[0], t[1], 1))
}
