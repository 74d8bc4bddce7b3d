// Package testutil holds the helpers that the tests of several packages share.
package testutil

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/corank/corank/internal/event"
)

// Must returns value, and panics if err is not nil.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// WriteFile writes content to a file called name in a new temporary directory, and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// Log records log messages. It is safe for concurrent use.
type Log struct {
	mutex    sync.Mutex
	messages strings.Builder
}

// Logger returns a logger that appends to l.
func (l *Log) Logger() *slog.Logger {
	return event.NewLogger(func(message string) {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.messages.WriteString(message + "\n")
	})
}

// String returns the recorded messages, one on each line.
func (l *Log) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.messages.String()
}
