// Package web serves a browse.Browser over HTTP, with the page that shows it.
//
// The server only reads. Its files are embedded, so no request names one on disk.
package web

import (
	"context"
	"embed"
	"errors"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/corank/corank/cmd/internal/browse"
	"golang.org/x/net/netutil"
)

//go:embed page/*.html page/*.css page/*.svg page/*.js
var embedded embed.FS

const (
	// maxRequestBytes holds a URL with the longest list of guides.
	maxRequestBytes = 256 << 10
	// maxConnections is for fifty browsers, which open six each.
	maxConnections = 512

	readTimeout, idleTimeout     = 10 * time.Second, 30 * time.Second
	pageTimeout, downloadTimeout = 30 * time.Second, 5 * time.Minute
)

type server struct {
	browser *browse.Browser
	// Separate semaphores prevent slow downloads from blocking page requests.
	pages, downloads semaphore
	// rankings has one permit, since a ranking of candidates holds the edges in memory.
	rankings semaphore
}

// Serve answers requests until ctx ends, and then closes the listener and waits
// for the browser to be idle. Hosts are the names, beside localhost, that clients may know it by.
func Serve(ctx context.Context, listener net.Listener, browser *browse.Browser, hosts []string) error {
	s := &server{browser, make(semaphore, browser.Workers), make(semaphore, browser.Workers), make(semaphore, 1)}
	httpServer := &http.Server{
		Handler:        withRequestChecks(s.newRouter(), hostCheck{hosts, IsLoopback(listener)}),
		MaxHeaderBytes: maxRequestBytes, ReadTimeout: readTimeout, WriteTimeout: 2 * pageTimeout, IdleTimeout: idleTimeout,
		DisableGeneralOptionsHandler: true, ErrorLog: log.New(io.Discard, "", 0),
	}
	defer context.AfterFunc(ctx, func() { _ = httpServer.Close() })()
	go browser.PrepareSearch()
	err := httpServer.Serve(netutil.LimitListener(listener, maxConnections))
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	} else {
		_ = httpServer.Close()
	}
	s.pages.acquireAll()
	s.downloads.acquireAll()
	s.rankings.acquireAll()
	return err
}

// IsLoopback reports whether only this computer can reach a listener.
func IsLoopback(listener net.Listener) bool {
	address, isTCP := listener.Addr().(*net.TCPAddr)
	return isTCP && address.IP.IsLoopback()
}

// newRouter returns a handler with a fixed route for each embedded file and API endpoint.
func (s *server) newRouter() http.Handler {
	mux := http.NewServeMux()
	files, _ := fs.Glob(embedded, "page/*") // The pattern is sound.
	for _, file := range files {
		route := strings.Replace(strings.TrimPrefix(file, "page"), "index.html", "{$}", 1)
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			// Windows's registry may give scripts a type that browsers refuse.
			if strings.HasSuffix(file, ".js") {
				w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
			}
			http.ServeFileFS(w, r, embedded, file)
		})
	}
	mux.Handle("/api/page", newAPIHandler(pageTimeout, handleJSON(s.pages, s.buildStyledPage)))
	mux.Handle("/api/term", newAPIHandler(pageTimeout, handleJSON(s.pages, s.browser.ListTermGenes)))
	mux.Handle("/api/candidates", newAPIHandler(pageTimeout, handleJSON(s.rankings, s.browser.RankCandidates)))
	mux.Handle("/api/profile", newAPIHandler(pageTimeout, s.waitForMatrix(handleJSON(s.pages, s.browser.BuildProfile))))
	mux.Handle("/api/heatmap", newAPIHandler(pageTimeout, s.waitForMatrix(handleJSON(s.pages, s.browser.BuildHeatMap))))
	mux.Handle("/api/pair", newAPIHandler(pageTimeout, s.waitForMatrix(handleJSON(s.pages, s.browser.BuildPair))))
	mux.Handle("/api/search", newAPIHandler(pageTimeout, s.handleSearch))
	mux.Handle("/api/download", newAPIHandler(downloadTimeout, s.handleDownload))
	return mux
}

// hostCheck validates the Host header, which prevents DNS rebinding.
type hostCheck struct {
	names      []string
	isLoopback bool
}

// allows accepts any port, since a tunnel may change it.
func (c hostCheck) allows(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	if slices.ContainsFunc(append([]string{"localhost"}, c.names...), func(name string) bool {
		return strings.EqualFold(name, host)
	}) {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && (address.IsLoopback() || !c.isLoopback)
}

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	// The same address may serve another network next time.
	"Cache-Control": "no-store",
}

// withRequestChecks sets securityHeaders, and passes only same-origin, bodiless GET and HEAD
// requests for an allowed host to next.
func withRequestChecks(next http.Handler, hosts hostCheck) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		site := r.Header.Get("Sec-Fetch-Site")
		switch {
		case !hosts.allows(r.Host):
			http.Error(w, "this server does not go by that name; start it with --allow-host NAME",
				http.StatusMisdirectedRequest)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "this server only reads", http.StatusMethodNotAllowed)
		case r.ContentLength != 0:
			http.Error(w, "a request takes no body", http.StatusRequestEntityTooLarge)
		case r.URL.Path != "/" && (site == "cross-site" || site == "same-site"):
			http.Error(w, "other sites may link only to the page", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// semaphore bounds the number of concurrent requests, and so their memory.
type semaphore chan struct{}

// run calls work while holding one permit, or returns the error of ctx.
func (t semaphore) run(ctx context.Context, work func() error) error {
	select {
	case t <- struct{}{}:
		defer func() { <-t }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// acquireAll waits for every permit, and never releases them.
func (t semaphore) acquireAll() {
	for range cap(t) {
		t <- struct{}{}
	}
}
