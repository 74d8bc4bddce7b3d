package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/corank/corank/cmd/internal/browse"
	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/parallel"
)

// parameterError reports an invalid query parameter.
type parameterError string

func (e parameterError) Error() string { return string(e) }

// trackingWriter records whether the body has started, after which no error response can be
// sent.
type trackingWriter struct {
	http.ResponseWriter
	started bool
}

func (r *trackingWriter) Write(data []byte) (int, error) {
	r.started = true
	return r.ResponseWriter.Write(data)
}

type apiFunc func(ctx context.Context, w http.ResponseWriter, parameters url.Values) error

// newAPIHandler runs handler with the given timeout, and sends its error as plain text.
func newAPIHandler(timeout time.Duration, handler apiFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(timeout + readTimeout)) // Failing that, the server's own applies.
		out := &trackingWriter{ResponseWriter: w}
		err := func() (err error) {
			defer parallel.Recover(&err)
			parameters, err := url.ParseQuery(r.URL.RawQuery)
			if err != nil {
				return parameterError("the address is malformed: " + err.Error())
			}
			return handler(ctx, out, parameters)
		}()
		if err == nil {
			return
		} else if out.started {
			panic(http.ErrAbortHandler) // Aborting prevents a truncated download from appearing complete.
		}
		w.Header().Del("Content-Disposition")
		switch {
		case errors.As(err, new(parameterError)) || errors.As(err, new(browse.RequestError)):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case ctx.Err() != nil:
			http.Error(w, "the server is busy, or this takes too long; try again, or choose a stricter threshold",
				http.StatusServiceUnavailable)
		default:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

func parseRequest(parameters url.Values) (request browse.Request, err error) {
	request = browse.Request{
		Kind:      cmp.Or(browse.Kind(parameters.Get("view")), browse.Overview),
		ID:        parameters.Get("id"),
		OtherID:   parameters.Get("other"),
		Namespace: parameters.Get("namespace"),
		Grouping:  parameters.Get("group"),
	}
	if text := parameters.Get("threshold"); text != "" {
		threshold, err := strconv.ParseFloat(text, 32)
		if err != nil || math.IsNaN(threshold) || math.IsInf(threshold, 0) {
			return request, parameterError("the threshold must be a number")
		}
		request.Threshold = new(float32(threshold))
	}
	request.MinGuides, err = parseCount(parameters, "min-guides")
	if err != nil {
		return request, err
	}
	request.Hops, err = parseCount(parameters, "hops")
	return request, err
}

// parseCount returns the positive integer parameter called name, or 0 if it is absent.
func parseCount(parameters url.Values, name string) (int, error) {
	text := parameters.Get(name)
	count, err := strconv.Atoi(text)
	if text != "" && (err != nil || count < 1) {
		return 0, parameterError(fmt.Sprintf("%s must be an integer of at least 1, got %q", name, text))
	}
	return count, nil
}

func sendJSON(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(value)
}

// buildResponse parses parameters, and calls build while it holds one of permits.
func buildResponse[T any](
	ctx context.Context, parameters url.Values, permits semaphore, build func(context.Context, browse.Request) (T, error),
) (response T, err error) {
	request, err := parseRequest(parameters)
	if err != nil {
		return response, err
	}
	err = permits.run(ctx, func() error {
		response, err = build(ctx, request)
		return err
	})
	return response, err
}

// handleJSON returns a handler that sends the result of buildResponse as JSON.
func handleJSON[T any](permits semaphore, build func(context.Context, browse.Request) (T, error)) apiFunc {
	return func(ctx context.Context, w http.ResponseWriter, parameters url.Values) error {
		response, err := buildResponse(ctx, parameters, permits, build)
		if err != nil {
			return err
		}
		return sendJSON(w, response)
	}
}

// waitForMatrix delays next until any matrix is loaded, so that it holds no permit meanwhile.
func (s *server) waitForMatrix(next apiFunc) apiFunc {
	return func(ctx context.Context, w http.ResponseWriter, parameters url.Values) error {
		if _, err := s.browser.WaitForProfiles(ctx); err != nil && ctx.Err() != nil {
			http.Error(w, "the matrix is still being read; try again", http.StatusServiceUnavailable)
			return nil
		}
		return next(ctx, w, parameters)
	}
}

// styledPage is the response of /api/page.
type styledPage struct {
	*browse.Page
	Network string        `json:"network"`
	Links   []browse.Link `json:"links"`
	Style   style         `json:"style"`
}

func (s *server) buildStyledPage(ctx context.Context, request browse.Request) (styledPage, error) {
	page, err := s.browser.Page(ctx, request)
	if err != nil {
		return styledPage{}, err
	}
	return styledPage{page, s.browser.Name, s.browser.Links, buildStyle(page)}, nil
}

func (s *server) handleSearch(ctx context.Context, w http.ResponseWriter, parameters url.Values) error {
	var matches browse.Matches
	err := s.pages.run(ctx, func() error {
		matches = s.browser.Search(parameters.Get("q"))
		return nil
	})
	if err != nil {
		return err
	}
	return sendJSON(w, matches)
}

// downloadFormat is a way to save a page.
type downloadFormat struct {
	mediaType string
	write     func(ctx context.Context, out io.Writer, page *browse.Page) error
}

var downloadFormats = map[string]downloadFormat{
	"svg": {"image/svg+xml", func(_ context.Context, out io.Writer, page *browse.Page) error {
		return buildPicture(page).Figure().Write(out, figure.SVG)
	}},
	"tsv": {"text/tab-separated-values; charset=utf-8", func(ctx context.Context, out io.Writer, page *browse.Page) error {
		return table.Write(ctx, out, table.Format{Encoding: table.TSV}, 1, page.Edges(ctx))
	}},
	"graphml": {"application/graphml+xml", func(ctx context.Context, out io.Writer, page *browse.Page) error {
		return graphfile.WriteGraphML(out, page.Nodes(), page.Edges(ctx))
	}},
}

var unsafeCharacterPattern = regexp.MustCompile(`[^A-Za-z0-9]+`)

func formatFileName(page *browse.Page, id, suffix string) string {
	const maxNameBytes = 80
	name := string(page.Kind)
	if page.Kind == browse.Cluster || page.Kind == browse.Gene {
		name = unsafeCharacterPattern.ReplaceAllString(name+"-"+id, "-")
	}
	return name[:min(len(name), maxNameBytes)] + "." + suffix
}

func (s *server) handleDownload(ctx context.Context, w http.ResponseWriter, parameters url.Values) error {
	suffix := parameters.Get("format")
	format, found := downloadFormats[suffix]
	if !found {
		return parameterError("the format must be svg, tsv or graphml")
	}
	return s.downloads.run(ctx, func() error {
		build := s.browser.ComposePage
		if suffix == "svg" {
			build = s.browser.Page
		}
		page, err := buildResponse(ctx, parameters, s.pages, build)
		if err != nil {
			return err
		}
		if err := moveNodes(page.Drawing.Nodes, parameters["move"]); err != nil {
			return err
		}
		w.Header().Set("Content-Type", format.mediaType)
		w.Header().Set("Content-Disposition",
			mime.FormatMediaType("attachment", map[string]string{"filename": formatFileName(page, parameters.Get("id"),
				suffix)}))
		return format.write(ctx, w, page)
	})
}
