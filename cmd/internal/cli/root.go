// Package cli is corank's command line: flags, progress and printing. Each command has a file.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/version"
	"github.com/spf13/cobra"
)

// app holds the global flags and the state of one invocation.
type app struct {
	limits resource.Limits
	seed   uint64
	force  bool
	quiet  bool

	status status
	// releaseReplays deletes the scratch files of replayPipedFlags.
	releaseReplays func()
	// discardOutput deletes the scratch directory of redirectDirectoryOutput.
	discardOutput func()
	// labelSources gathers the gene labels of the inputs.
	labelSources *labelFlags
	// command is the command being run, once its flags are parsed.
	command *cobra.Command
	// argumentsValid is set once cobra has accepted the command line. Every earlier error is a usage error.
	argumentsValid bool
}

// usageError marks an error in the command line, for which the exit status is exitUsage.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// asUsageError marks err as a usage error. It returns nil if err is nil.
func asUsageError(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// The exit statuses.
const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
)

// debugVariable is the environment variable that enables stack traces for recovered panics.
const debugVariable = "CORANK_DEBUG"

// Main runs the command line of the process and returns its exit status.
func Main(ctx context.Context) int {
	// Under nohup, SIGHUP must stay ignored.
	signals := slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP}, signal.Ignored)
	ctx, stop := signal.NotifyContext(ctx, append(signals, syscall.SIGTERM)...)
	defer stop()
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process immediately.
	signal.Ignore(syscall.SIGPIPE)

	var a app
	command, err := a.execute(ctx)
	a.status.stop()
	switch {
	case err == nil || errors.Is(err, syscall.EPIPE):
		return exitSuccess
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "corank: interrupted")
		return exitFailure
	}
	return a.reportError(os.Stderr, command, err)
}

// reportError prints err, which command returned, to stderr and returns the exit status.
// command is nil after a panic on the main goroutine.
func (a *app) reportError(stderr io.Writer, command *cobra.Command, err error) int {
	message := "corank: " + a.formatError(err) + "\n"
	status := exitFailure
	if _, isUsage := errors.AsType[usageError](err); command != nil && (isUsage || !a.argumentsValid) {
		message += fmt.Sprintf("Run '%s --help' for usage.\n", command.CommandPath())
		status = exitUsage
	}
	if panicked, ok := errors.AsType[*parallel.PanicError](err); ok && os.Getenv(debugVariable) != "" {
		message += string(panicked.Stack)
	}
	_, _ = io.WriteString(stderr, message) // A failure of standard error cannot be reported.
	return status
}

// execute parses the command line and runs its command. It returns a panic as an error.
func (a *app) execute(ctx context.Context) (command *cobra.Command, err error) {
	defer parallel.Recover(&err)
	a.releaseReplays = func() {}
	defer func() { a.releaseReplays() }()
	a.discardOutput = func() {}
	defer func() { a.discardOutput() }()
	return a.newRootCommand().ExecuteContextC(ctx)
}

// listener returns the receiver of library events, which prints them on standard error.
func (a *app) listener() event.Listener {
	return event.Listener{Logger: event.NewLogger(a.status.log), Progress: a.status.reportProgress, FormatOption: a.formatOption}
}

// formatOption is the option.Formatter that names the flags of the running command.
func (a *app) formatOption(field, value string) string { return formatFlag(a.command, field, value) }

// formatError returns the message of err with flags in place of library options.
func (a *app) formatError(err error) string { return option.Formatter(a.formatOption).FormatError(err) }

// newRootCommand returns the root command, with every registered command below it.
func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "corank",
		Short:         "Build and query gene co-expression networks",
		Version:       version.Get(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Example: `  corank build counts.tsv.gz -o leaf.net
  corank neighbors leaf.net AT5G13930`,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			a.command = command
			a.labelSources = getLabelFlags(command)
			if a.limits.Threads < 0 || a.limits.Threads > maxThreads {
				return fmt.Errorf("--threads must be in [1, %d], got %d", maxThreads, a.limits.Threads)
			}
			err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
			a.argumentsValid = err == nil
			a.status.quiet = a.quiet
			setHeapLimit(a.limits.WithDefaults("").Memory)
			a.replayPipedFlags(command)
			if err := cmp.Or(err, protectInputs(command)); err != nil {
				return err
			}
			return a.redirectDirectoryOutput(command)
		},
	}
	flags := root.PersistentFlags()
	flags.IntVar(&a.limits.Threads, "threads", 0, "use at most `N` threads (default: one for each processor)")
	flags.Var(sizeFlag{&a.limits.Memory}, "memory", "keep peak memory under this, such as 4GiB (default: half of what is allowed)")
	flags.StringVar(&a.limits.TempDir, "tmp-dir", "", "put what does not fit in memory in `DIR` (default: beside the output)")
	bindField(flags, "tmp-dir", "TempDir")
	flags.Uint64Var(&a.seed, "seed", 1, "seed random methods with `N`")
	flags.BoolVar(&a.force, "force", false, "replace an existing output")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress or notes")

	for _, title := range []string{buildGroup, queryGroup, evaluateGroup, exportGroup} {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, newCommand := range commands[title] {
			command := newCommand(a)
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	return root
}

// setHeapLimit makes the garbage collector run more often as the heap approaches memoryLimit.
// At its default pace, garbage alone can exceed a low limit.
func setHeapLimit(memoryLimit int64) {
	const minHeapBytes = 20 << 20 // A lower limit would make the collector run continuously.
	if memoryLimit > 0 {
		debug.SetMemoryLimit(max(minHeapBytes, memoryLimit-resource.ProcessBytes))
	}
}

// The command groups of the help.
const (
	buildGroup    = "Make matrices and networks"
	queryGroup    = "Ask questions"
	evaluateGroup = "Compare with known biology"
	exportGroup   = "Share and check"
)

var commands = map[string][]func(*app) *cobra.Command{}

// register adds a command to group. Each command's file calls it from init.
func register(group string, newCommand func(*app) *cobra.Command) {
	commands[group] = append(commands[group], newCommand)
}

const maxThreads = 4096
