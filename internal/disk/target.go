package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/internal/option"
)

// ErrExists reports an existing output that Target.Force does not allow replacing.
var ErrExists = option.Errorf("already exists; use {Force} to replace it")

// Target is the path of an output and the rules for replacing what is there.
type Target struct {
	Path string
	// Force allows replacing a regular file, or a directory that Owns accepts.
	Force bool
	// Inputs are never replaced. Neither is a path inside one, or a directory that contains one.
	Inputs []string
	// CheckOwnership returns nil if directory contains only corank's own files. If Owns
	// is nil, the output is a file and no directory is replaced.
	CheckOwnership func(directory string) error
}

// IsMarkerFile reports whether a file called name is one that the macOS Finder
// or Snakemake adds to a directory. Such a file does not prevent replacing the directory.
func IsMarkerFile(name string) bool { return name == ".DS_Store" || name == ".snakemake_timestamp" }

// isEmptyDirectory reports whether the directory at path contains nothing but marker files.
func isEmptyDirectory(path string) bool {
	entries, err := os.ReadDir(path)
	isContent := func(entry fs.DirEntry) bool { return entry.IsDir() || !IsMarkerFile(entry.Name()) }
	return err == nil && !slices.ContainsFunc(entries, isContent)
}

// Check returns the error that Stage would return for the current contents of t.Path, which it does not change.
// Like Stage, it deletes what a killed process left beside an existing output.
func (t Target) Check() error {
	t.Path = ResolvePath(t.Path)
	err := t.checkReplaceable()
	if errors.Is(err, ErrExists) && pathExists(getStagingDirectory(t.Path)) {
		// Stage cleans up before it rejects the target, unless the owner of the directory is alive.
		if output, err := Stage(context.Background(), t); err == nil {
			output.Discard()
		}
	}
	return err
}

// checkReplaceable is Check for a resolved t.Path. An empty directory, which
// workflow managers create in advance, is replaced without Force.
func (t Target) checkReplaceable() error {
	info, err := os.Lstat(t.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := t.CheckInputs(); err != nil {
		return err
	}
	switch {
	case info.IsDir() && t.CheckOwnership != nil:
		if isEmptyDirectory(t.Path) && (t.Force || !containsPath(t.Path, ".")) {
			return nil
		}
		if err := t.CheckOwnership(t.Path); err != nil {
			return fmt.Errorf("will not replace %s: %w", t.Path, err)
		}
	case !info.Mode().IsRegular():
		return fmt.Errorf("will not replace %s: it is not a regular file", t.Path)
	}
	if !t.Force {
		return fmt.Errorf("%s %w", t.Path, ErrExists)
	}
	return nil
}

// CheckInputs returns an error if replacing t.Path would destroy one of t.Inputs. The input "-" is standard input.
func (t Target) CheckInputs() error {
	info, err := os.Stat(t.Path)
	if err != nil || info.Mode()&fs.ModeCharDevice != 0 {
		return nil // A missing file or a terminal has no contents to destroy.
	}
	stdinInfo, _ := os.Stdin.Stat()
	for _, input := range t.Inputs {
		isStdin := input == "-" && os.SameFile(info, stdinInfo)
		if isStdin || input != "" && (containsPath(input, t.Path) || containsPath(t.Path, input)) {
			return fmt.Errorf("writing %s would destroy the input %s; choose another output", t.Path, input)
		}
	}
	return nil
}

// containsPath reports whether inner is outer or a descendant of it, after following symbolic links.
func containsPath(outer, inner string) bool {
	outerInfo, err := os.Stat(outer)
	if err != nil {
		return false
	}
	for ancestor := ResolvePath(inner); ; ancestor = filepath.Dir(ancestor) {
		if info, err := os.Stat(ancestor); err == nil && os.SameFile(outerInfo, info) {
			return true
		}
		if ancestor == filepath.Dir(ancestor) {
			return false
		}
	}
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isSymbolicLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// ResolvePath returns the absolute path that the operating system resolves path to.
// Unlike filepath.Abs, it follows a symbolic link before applying "..".
func ResolvePath(path string) string {
	workingDirectory, err := os.Getwd()
	if err == nil && !filepath.IsAbs(path) && filepath.VolumeName(workingDirectory) == "" {
		path = workingDirectory + string(filepath.Separator) + path
	}
	directory, name := filepath.Split(strings.TrimRight(path, "/"))
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	} else if resolved, err := filepath.EvalSymlinks(directory); err == nil {
		path = filepath.Join(resolved, name)
	}
	path, _ = filepath.Abs(path)
	return path
}

// GetParentDirectory returns the directory that would contain an output at path. For "", a
// device or a pipe it is the working directory.
func GetParentDirectory(path string) string {
	if path == "" || IsStream(path) {
		path = "output"
	}
	return filepath.Dir(ResolvePath(path))
}
