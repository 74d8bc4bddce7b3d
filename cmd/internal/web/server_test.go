package web

import (
	"bufio"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corank/corank/cmd/internal/browse"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/query/transfer"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

var specialNames = []string{"<script>alert(1)</script>", `"><img src=x>`, "../a&b=#%"}

// startServer serves a ring of genes g0 to g59, with the awkward names linked to g0, and returns the host and port.
func startServer(t *testing.T, options browse.Options) string {
	edges := "source\ttarget\tweight\n"
	dir := t.TempDir()
	for i := range 180 {
		edges += fmt.Sprintf("g%d\tg%d\t%d\n", i/3, (i/3+1+i%3)%60, 1+i%7)
	}
	for _, name := range specialNames {
		edges += "g0\t" + name + "\t9\n"
	}
	if err := os.WriteFile(filepath.Join(dir, "edges.tsv"), []byte(edges), 0o666); err != nil {
		t.Fatal(err)
	}
	testutil.Must(transfer.Import(t.Context(), filepath.Join(dir, "edges.tsv"), disk.Target{Path: filepath.Join(dir, "net")},
		transfer.ImportOptions{}))
	view := testutil.Must(query.Open(t.Context(), filepath.Join(dir, "net"), network.Cut{}, 0))
	listener := testutil.Must(net.Listen("tcp", "127.0.0.1:0"))
	browser := testutil.Must(browse.New(t.Context(), view, options))
	ended := make(chan error)
	go func() { ended <- Serve(t.Context(), listener, browser, []string{"lab.example"}) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
		view.Close()
	})
	return listener.Addr().String()
}

func fetchText(address, path string) (string, error) {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

func TestRequestChecks(t *testing.T) {
	address := startServer(t, browse.Options{})
	for _, c := range []struct {
		start, headers string
		expectedStatus int
	}{
		{"GET /", "Host: " + address, 200},
		{"HEAD /main.js", "Host: LOCALHOST:9", 200},
		{"GET /api/page", "Host: [::1]:9", 200},
		{"GET /", "Host: lab.example", 200},
		{"GET /", "Host: other.example", 421},
		{"GET /api/page", "Host: localhost.other.example", 421},
		{"GET /api/page", "Host: 127.0.0.1.other.example:80", 421},
		{"GET /api/page", "Host: 192.0.2.1", 421},
		{"GET /api/page", "Host: ", 421},
		{"GET /", "Host: localhost\r\nSec-Fetch-Site: cross-site", 200},
		{"GET /api/page", "Host: localhost\r\nSec-Fetch-Site: cross-site", 403},
		{"GET /api/download?format=tsv", "Host: localhost\r\nSec-Fetch-Site: same-site", 403},
		{"POST /api/page", "Host: localhost", 405},
		{"DELETE /", "Host: localhost", 405},
		{"GET /api/page", "Host: localhost\r\nContent-Length: 1000000000", 413},
		{"GET /api/search?q=" + strings.Repeat("g", maxRequestBytes+8192), "Host: localhost", 431},
		{"GET /server.go", "Host: localhost", 404},
		{"GET /tsconfig.json", "Host: localhost", 404},
		{"GET /page/", "Host: localhost", 404},
		{"GET /%2e%2e%2fweb%2fserver.go", "Host: localhost", 404},
		{"GET /api/download?format=../server.go", "Host: localhost", 400},
		{"GET /api/page?view=gene&id=%zz", "Host: localhost", 400},
		{"GET /api/page?view=gene&id=none", "Host: localhost", 400},
		{"GET /api/page?threshold=NaN", "Host: localhost", 400},
		{"GET /api/page?threshold=1e99", "Host: localhost", 400},
		{"GET /api/candidates?id=g1+g2", "Host: localhost\r\nSec-Fetch-Site: cross-site", 403},
		{"GET /api/candidates?id=g1+g2", "Host: localhost", 200},
		{"GET /api/candidates?id=g1", "Host: localhost", 400},
		{"GET /api/profile?id=g1", "Host: localhost", 400},
		{"GET /api/term?id=x", "Host: localhost", 400},
		{"GET /api/pair?id=g1&other=g30", "Host: localhost", 400},
		{"GET /api/download?format=svg&move=0,1e30,-1e30", "Host: localhost", 200},
		{"GET /api/download?format=svg&move=0,NaN,0", "Host: localhost", 400},
		{"GET /api/download?format=svg&move=99,0,0", "Host: localhost", 400},
		{"GET /api/page?view=gene&id=g1&hops=0", "Host: localhost", 400},
		{"GET /api/page?view=guides&id=g1&min-guides=0", "Host: localhost", 400},
	} {
		connection := testutil.Must(net.Dial("tcp", address))
		testutil.Must(fmt.Fprintf(connection, "%s HTTP/1.1\r\n%s\r\n\r\n", c.start, c.headers))
		response := testutil.Must(http.ReadResponse(bufio.NewReader(connection), nil))
		if response.StatusCode != c.expectedStatus {
			t.Errorf("%.50s with %q: status %d, expected %d", c.start, c.headers, response.StatusCode, c.expectedStatus)
		}
		if policy := response.Header.Get("Content-Security-Policy"); c.expectedStatus != 431 &&
			!strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s has the policy %q", c.start, policy)
		}
		_ = connection.Close()
	}
}

func TestHostCheckOnPublicListener(t *testing.T) {
	if check := (hostCheck{}); !check.allows("192.0.2.1:8642") || check.allows("other.example:8642") {
		t.Error("the check is wrong")
	}
}

func TestAPIHandlerTimeoutAndErrors(t *testing.T) {
	exhausted := make(semaphore, 1)
	exhausted.acquireAll()
	for expected, handler := range map[int]apiFunc{
		http.StatusServiceUnavailable: func(ctx context.Context, _ http.ResponseWriter, _ url.Values) error {
			return exhausted.run(ctx, func() error { return nil })
		},
		http.StatusInternalServerError: func(context.Context, http.ResponseWriter, url.Values) error { panic("broken") },
	} {
		recorder := httptest.NewRecorder()
		newAPIHandler(20*time.Millisecond, handler).ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil))
		if recorder.Code != expected {
			t.Errorf("status %d, expected %d", recorder.Code, expected)
		}
	}
	server := httptest.NewServer(newAPIHandler(time.Minute, func(_ context.Context, w http.ResponseWriter, _ url.Values) error {
		testutil.Must(w.Write(make([]byte, 1<<16)))
		return errors.New("damaged")
	}))
	defer server.Close()
	if _, err := fetchText(server.Listener.Addr().String(), "/"); err == nil {
		t.Error("half a download passed for a whole one")
	}
}

func TestDownloadEscapesNames(t *testing.T) {
	address := startServer(t, browse.Options{})
	for format, elements := range map[string]string{"svg": "svg g path text", "graphml": "graphml key graph node edge data"} {
		var texts []string
		decoder := xml.NewDecoder(strings.NewReader(testutil.Must(fetchText(address,
			"/api/download?view=gene&id=g0&format="+format))))
		for token, err := decoder.Token(); !errors.Is(err, io.EOF); token, err = decoder.Token() {
			switch token := testutil.Must(token, err).(type) {
			case xml.StartElement:
				if !slices.Contains(strings.Fields(elements), token.Name.Local) {
					t.Errorf("the %s has an element %q", format, token.Name.Local)
				}
			case xml.CharData:
				texts = append(texts, string(token))
			}
		}
		for _, name := range specialNames {
			if !slices.Contains(texts, name) {
				t.Errorf("the %s lacks %q", format, name)
			}
		}
	}
	response := testutil.Must(http.Head("http://" + address + "/api/download?format=tsv&view=gene&id=" + url.QueryEscape(specialNames[1])))
	if actual := response.Header.Get("Content-Disposition"); actual != "attachment; filename=gene-img-src-x-.tsv" {
		t.Errorf("the file is %q", actual)
	}
}

func TestServeConcurrentClients(t *testing.T) {
	const clients, threads = 50, 3
	address := startServer(t, browse.Options{Threads: threads, Memory: 8 << 30})
	expected := make([]map[string]string, clients)
	for i := range expected {
		gene := fmt.Sprintf("view=gene&id=g%d&threshold=%d", i, 1+i%4)
		expected[i] = map[string]string{}
		for _, path := range []string{
			"/api/page?" + gene, "/api/download?format=" + []string{"svg", "tsv", "graphml"}[i%3] + "&" + gene,
			fmt.Sprint("/api/search?q=g", i),
			fmt.Sprintf("/api/page?view=guides&id=g%d+g%d", i, i+2), fmt.Sprint("/api/page?view=cluster&id=", 1+i%2),
			"/api/page", fmt.Sprintf("/api/pair?id=g%d&other=g%d", i, i+1),
		} {
			expected[i][path] = testutil.Must(fetchText(address, path))
		}
	}
	var group sync.WaitGroup
	for _, responses := range expected {
		group.Go(func() {
			for path, serial := range responses {
				if actual, err := fetchText(address, path); err != nil || actual != serial {
					t.Errorf("%s differs in a crowd: %v", path, err)
				}
			}
		})
	}
	group.Wait()
}

func TestBuildResponseLimitsConcurrency(t *testing.T) {
	permits := make(semaphore, 3)
	var activeCount atomic.Int32
	var group sync.WaitGroup
	for range 50 {
		group.Go(func() {
			count, err := buildResponse(t.Context(), nil, permits, func(context.Context, browse.Request) (int32, error) {
				defer activeCount.Add(-1)
				defer time.Sleep(time.Millisecond)
				return activeCount.Add(1), nil
			})
			if err != nil || int(count) > cap(permits) {
				t.Errorf("%d responses were built at once: %v", count, err)
			}
		})
	}
	group.Wait()
}
