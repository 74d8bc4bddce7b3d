//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

func init() { suites["serve"] = serveLatency }

// server is a running corank serve.
type server struct {
	process *exec.Cmd
	address string
}

func startServer(c command) server {
	process := exec.Command(c[0], c[1:]...)
	process.Stderr = os.Stderr
	out := exitOnError(process.StdoutPipe())
	exitOnError(0, process.Start())
	return server{process, strings.TrimSpace(exitOnError(bufio.NewReader(out).ReadString('\n')))}
}

func (s server) get(path string) []byte {
	response, err := http.Get(s.address + path)
	if err != nil || response.StatusCode != http.StatusOK {
		s.stop()
		log.Fatalf("%.100s failed: %v %v", path, err, response)
	}
	defer func() { _ = response.Body.Close() }()
	return exitOnError(io.ReadAll(response.Body))
}

// stop returns the peak resident memory.
func (s server) stop() int64 {
	exitOnError(0, s.process.Process.Signal(os.Interrupt))
	exitOnError(0, s.process.Wait())
	return timingOf(s.process.ProcessState, time.Now()).peakBytes
}

func (b *bench) median(seconds func() float64) float64 {
	all := make([]float64, 1+b.runCount)
	for i := range all {
		all[i] = seconds()
	}
	return computeMedian(all[1:])
}

func checkLatency(actual timing, limit time.Duration) check {
	return check{"", "≤ " + limit.String(), actual.seconds <= limit.Seconds()}
}

// listRequests returns requests of each kind, with their names.
func listRequests() (names []string, paths [][]string) {
	var clusters, genes, guides, charts []string
	for i := range 60 {
		clusters = append(clusters, fmt.Sprint("api/page?view=cluster&id=", i))
	}
	for _, gene := range []string{"AT5G13930", "AT1G29930", "AT2G37040", "AT3G12580", "AT4G37490"} {
		genes = append(genes, "api/page?view=gene&id="+gene)
		charts = append(charts, "api/profile?id="+gene, "api/heatmap?view=gene&hops=2&id="+gene)
	}
	for _, pathway := range []string{"phenylpropanoid", "terpenoid", "lipid"} {
		list := exitOnError(os.ReadFile(referencePath("data/studies/arabidopsis/guides/" + pathway + ".tsv")))
		guides = append(guides, "api/page?view=guides&id="+url.QueryEscape(string(list)))
	}
	widen := func(paths ...string) (widened []string) {
		for _, path := range paths {
			widened = append(widened, path+"&threshold=1500")
		}
		return widened
	}
	return []string{"search", "cluster", "gene", "guide subgraph", "expression chart", "cluster or gene at HRR ≤ 1500"},
		[][]string{
			{"api/search?q=a", "api/search?q=photosynthesis"}, clusters, genes, guides, charts,
			widen(slices.Concat(clusters[:15], genes)...),
		}
}

// serveLatency times the server's answers, without the drawing that a browser then does.
func serveLatency(b *bench) {
	const firstPage, click, maxBytes, clients = time.Second, 100 * time.Millisecond, 500e6, 50
	network := b.ensureInput("serve.net", func(path string) command { return corank("build", b.arabidopsis(), "--top", "10M", "-o", path) })
	clusters := b.ensureInput("serve-clusters.tsv", func(path string) command { return corank("cluster", network, "-o", path) })
	serve := corank(
		"serve",
		network,
		"--listen",
		"127.0.0.1:0",
		"--clusters",
		clusters,
		"--matrix",
		b.arabidopsis(),
		"--annotation",
		referencePath("data/studies/arabidopsis/go_annotation.tsv.gz"),
		"--ontology",
		referencePath("data/studies/go/go-basic.from-GO.db.obo.gz"),
	)

	var first timing
	first.seconds = b.median(func() float64 {
		start := time.Now()
		s := startServer(serve)
		s.get("")
		s.get("api/page")
		seconds := time.Since(start).Seconds()
		first.peakBytes = max(first.peakBytes, s.stop())
		return seconds
	})
	b.report("`serve`, 10M edges with GO: from start to the first page", first, "", checkLatency(first, firstPage))

	s := startServer(serve)
	alone := map[string][]byte{}
	names, paths := listRequests()
	s.get(paths[4][0]) // This waits for the matrix.
	timeRequest := func(path string) float64 {
		return b.median(func() float64 {
			start := time.Now()
			alone[path] = s.get(path)
			return time.Since(start).Seconds()
		})
	}
	slowest := make([]float64, len(names))
	for kind := range names {
		for _, path := range paths[kind] {
			slowest[kind] = max(slowest[kind], timeRequest(path))
		}
	}
	guidesPath := paths[3][0]
	largest := timing{seconds: timeRequest(guidesPath + "&threshold=1500")}
	ranking := timing{seconds: timeRequest(strings.Replace(guidesPath, "api/page", "api/candidates", 1))}
	var crowd sync.WaitGroup
	var wrong atomic.Int32
	start := time.Now()
	for client := range clients {
		crowd.Go(func() {
			for _, some := range paths {
				if path := some[len(some)-1-client%len(some)]; !bytes.Equal(s.get(path), alone[path]) {
					wrong.Add(1)
				}
			}
		})
	}
	crowd.Wait()
	all := timing{seconds: time.Since(start).Seconds(), peakBytes: s.stop()}
	for kind, name := range names {
		t := timing{seconds: slowest[kind], peakBytes: all.peakBytes}
		b.report(fmt.Sprintf("`serve`: the slowest %s, of %d", name, len(paths[kind])), t, "", checkLatency(t, click))
	}
	largest.peakBytes = all.peakBytes
	ranking.peakBytes = all.peakBytes
	b.report("`serve`: a guide subgraph at HRR ≤ 1500, with 5,000 genes drawn", largest, "", checkLatency(largest, click))
	b.report("`serve`: the ranking of all candidates for a pathway", ranking, "", checkLatency(ranking, time.Second))
	b.report(fmt.Sprintf("`serve`: %d clients at once, %d clicks each", clients, len(paths)), all, "",
		checkPeakMemory(all, maxBytes), check{result: "the same answers as alone", met: wrong.Load() == 0})
}
