package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/option"
)

const (
	jobFileName = "corank-work.json"
	// A plain ".lock" would match a user's renv.lock or uv.lock.
	lockSuffix = ".corank-lock"
)

// managedFilePattern matches the names of the files that this package creates.
var managedFilePattern = regexp.MustCompile(
	`^(corank-work\.json|[a-z0-9.-]+\.(piece|corank-lock))(` + regexp.QuoteMeta(disk.PartialMark) + `\w+)?$`)

// Directory is an open work directory. It is not safe for concurrent use.
type Directory struct {
	Path string
	Job
	// jobDigest is stored in every chunk.
	jobDigest [sha256.Size]byte
	// verified caches the dependency hash of each chunk that has passed its checksums.
	verified map[string]DependencyHash
}

func newDirectory(path string, job Job) *Directory {
	identity := job
	identity.Request = Request{}
	return &Directory{Path: path, Job: job, jobDigest: computeDigest(identity), verified: map[string]DependencyHash{}}
}

// CheckJob returns a *JobMismatchError unless the directory belongs to job.
func (d *Directory) CheckJob(job Job) error {
	if property := d.findDifference(job); property != "" {
		return &JobMismatchError{Path: d.Path, Property: property}
	}
	return nil
}

// jobFile is the content of the file called jobFileName.
type jobFile struct {
	Job      json.RawMessage `json:"job"`
	Checksum uint32          `json:"crc32c"`
}

// ErrNoJob reports that a path holds no job file.
var ErrNoJob = option.Errorf("is not a work directory, which a build with {Shard} creates")

// Open opens the work directory at path. The error wraps ErrNoJob if there is
// none, and disk.ErrCorrupt if its job file fails its checksum.
func Open(path string) (*Directory, error) {
	jobPath := filepath.Join(path, jobFileName)
	if _, err := os.Stat(jobPath); err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%s %w", path, ErrNoJob)
	}
	text, err := os.ReadFile(jobPath)
	if err != nil {
		return nil, err
	}
	var file jobFile
	if json.Unmarshal(text, &file) != nil || file.Job == nil || file.Checksum != disk.Checksum(0, file.Job) {
		return nil, fmt.Errorf("%s %w; run any one shard again to restore it", jobPath, disk.ErrCorrupt)
	}
	var job Job
	if err := json.Unmarshal(file.Job, &job); err != nil {
		return nil, &JobMismatchError{Path: path, Property: versionProperty}
	}
	return newDirectory(path, job), nil
}

func createIfMissing(path string) error {
	if err := os.Mkdir(path, 0o777); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Prepare creates the directory at path if it is missing. It returns an error
// if the directory has no job file and holds files that this package did not create.
func Prepare(path string) error {
	if err := createIfMissing(path); err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	var foreignName string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == jobFileName:
			return nil
		case !managedFilePattern.MatchString(name) && !strings.HasPrefix(name, "."):
			foreignName = name
		}
	}
	if foreignName != "" {
		return fmt.Errorf("cannot use %s as a work directory: it contains %s; name a new directory", path, foreignName)
	}
	return err
}

// OpenOrCreate opens the work directory of job at path, and creates it if it is missing. If it belongs
// to another job, its chunks are removed if replace is set; otherwise the error is a *JobMismatchError.
func OpenOrCreate(ctx context.Context, path string, job Job, replace bool) (*Directory, error) {
	if err := Prepare(path); err != nil {
		return nil, err
	}
	unlock, err := Lock(ctx, path, "job")
	if err != nil {
		return nil, err
	}
	defer unlock()
	directory, err := Open(path)
	if err == nil {
		err = directory.CheckJob(job)
	}
	switch {
	case err == nil && computeDigest(directory.Request) == computeDigest(job.Request):
		return directory, nil
	case IsJobMismatch(err) && replace:
		err = removeFiles(path, func(name string) bool { return strings.Contains(name, chunkSuffix) })
	case errors.Is(err, ErrNoJob) || errors.Is(err, disk.ErrCorrupt):
		err = nil
	}
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(job, " ", " ")
	if err != nil {
		return nil, err
	}
	return newDirectory(path, job), disk.Replace(ctx, filepath.Join(path, jobFileName), func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "{\n \"job\": %s,\n \"crc32c\": %d\n}\n", text, disk.Checksum(0, text))
		return err
	})
}

// Lock blocks until it holds the exclusive lock called task in the work directory at path.
func Lock(ctx context.Context, path, task string) (unlock func(), err error) {
	return disk.Lock(ctx, filepath.Join(path, task+lockSuffix))
}

// Claim creates a directory at path for the files of task, and takes the task's Lock in it.
// It returns an error if the directory is not empty and was not claimed for task before.
func Claim(ctx context.Context, path, task string) (unlock func(), err error) {
	if err := createIfMissing(path); err != nil {
		return nil, err
	}
	entries, readErr := os.ReadDir(path)
	_, lockFileErr := os.Stat(filepath.Join(path, task+lockSuffix))
	if readErr != nil || len(entries) > 0 && lockFileErr != nil {
		return nil, fmt.Errorf("cannot use %s as a work directory: corank did not create it; move it, or choose another output", path)
	}
	return Lock(ctx, path, task)
}

// Remove deletes the work directory at path, if there is one. It retains files that
// this package did not create, and a symbolic link that points to the directory.
func Remove(path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return nil
	}
	if err := removeFiles(path, func(string) bool { return true }); err != nil {
		return err
	}
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		_ = os.Remove(path) // This fails if other files remain, as intended.
	}
	return nil
}

// removeFiles deletes the files of this package in the directory at path whose names satisfy shouldRemove.
func removeFiles(path string, shouldRemove func(name string) bool) error {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && managedFilePattern.MatchString(name) && shouldRemove(name) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(path, name)))
		}
	}
	return err
}
