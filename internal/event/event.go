// Package event delivers the log messages and progress of a job to its caller.
package event

import (
	"context"
	"log/slog"

	"github.com/corank/corank/internal/option"
)

// Listener receives the events of a job. The zero value discards them.
type Listener struct {
	// Logger receives one record for each decision that the job makes from the
	// data (level Info), and for each condition that may affect the result (level Warn).
	Logger *slog.Logger
	// Progress receives the completed fraction of the current stage, in [0, 1].
	// Calls come from any goroutine, but never overlap.
	Progress func(stage string, fraction float64)
	// FormatOption formats the options that messages refer to. The default uses Go field names.
	FormatOption option.Formatter
}

// Info logs message verbatim at level Info. It ignores an empty message.
func (l Listener) Info(message string) {
	if l.Logger != nil && message != "" {
		l.Logger.Info(message)
	}
}

// Infof logs at level Info. format may refer to options, as in package option.
func (l Listener) Infof(format string, args ...any) {
	if l.Logger != nil {
		l.Logger.Info(l.FormatOption.Sprintf(format, args...))
	}
}

// Warnf logs at level Warn. format may refer to options, as in package option.
func (l Listener) Warnf(format string, args ...any) {
	if l.Logger != nil {
		l.Logger.Warn(l.FormatOption.Sprintf(format, args...))
	}
}

// ReportProgress calls Progress if it is set.
func (l Listener) ReportProgress(stage string, fraction float64) {
	if l.Progress != nil {
		l.Progress(stage, fraction)
	}
}

// NewLogger returns a logger that passes the message of each record to write.
func NewLogger(write func(message string)) *slog.Logger { return slog.New(messageHandler(write)) }

type messageHandler func(message string)

func (messageHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo
}
func (h messageHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h messageHandler) WithGroup(string) slog.Handler      { return h }

func (h messageHandler) Handle(_ context.Context, record slog.Record) error {
	h(record.Message)
	return nil
}
