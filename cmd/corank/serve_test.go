package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/corank/corank/internal/engine/simulation"
)

// fetchPage runs a command that serves, on a free port, gets one page, and presses Ctrl-C.
func fetchPage(t *testing.T, dir, line, page string) []byte {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	args := strings.Fields(line + " --listen 127.0.0.1:0")
	server := exec.CommandContext(t.Context(), args[0], args[1:]...)
	var stderr strings.Builder
	server.Dir = dir
	server.Stderr = &stderr
	stdout, err := server.StdoutPipe()
	check(err)
	check(server.Start())
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		err = server.Wait()
		t.Fatalf("%s printed no address: %v\n%s", line, err, &stderr)
	}
	response, err := http.Get(strings.TrimSpace(address) + page)
	check(err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	check(err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s", line, response.Status, body)
	}
	check(server.Process.Signal(os.Interrupt))
	check(server.Wait())
	return body
}

func TestServeProfileUnit(t *testing.T) {
	dir := t.TempDir()
	mustRun(
		t,
		dir,
		"corank simulate --counts --genes 100 --samples 20 -o counts.tsv",
		"corank build counts.tsv --normalize auto -o auto.net",
	)
	for flags, expected := range map[string]string{"": "counts per million", "--normalize cpm,log2": "values after cpm, log2"} {
		path := "api/profile?id=" + simulation.Study{Genes: 100}.GeneIDs()[0]
		body := fetchPage(t, dir, "corank serve auto.net --matrix counts.tsv "+flags, path)
		var profile struct{ Unit string }
		if err := json.Unmarshal(body, &profile); err != nil || profile.Unit != expected {
			t.Errorf("with %q, the unit is %q, expected %q: %v", flags, profile.Unit, expected, err)
		}
	}
}
