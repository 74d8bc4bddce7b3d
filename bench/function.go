//go:build unix

package main

func init() { suites["function"] = functionOfArabidopsis }

func functionOfArabidopsis(b *bench) {
	b.build(b.arabidopsis(), "function.net", "--max-rank", "1300").run()
	withGO := func(name string, flags ...string) command {
		return corank(append([]string{
			name, b.path("function.net"), "--annotation", referencePath("data/studies/arabidopsis/tair.gaf.gz"),
			"--annotation-id", "synonym", "--ontology", referencePath("data/studies/go/go-basic.from-GO.db.obo.gz"),
		}, flags...)...)
	}
	jobs := []string{"`enrich`, four genes", "`predict`, every gene", "`predict --assess`", "`known-links`, HRR ≤ 1300"}
	for i, t := range b.measure(
		withGO("enrich", "AT3G51240", "AT3G55120", "AT5G08640", "AT5G13930"),
		withGO("predict", "-o", b.path("predictions.tsv")),
		withGO("predict", "--assess"),
		withGO("known-links"),
	) {
		b.report("Arabidopsis with all of GO: "+jobs[i], t, "", checkPeakMemory(t, 1e9))
	}
}
