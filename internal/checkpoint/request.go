package checkpoint

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
)

// Request records the command line of a job, so that a merge can repeat it.
type Request struct {
	// WorkingDirectory is the directory against which the paths in Args are resolved.
	WorkingDirectory string   `json:"dir"`
	Args             []string `json:"args"`
	// Digest covers Args and the content of the input files. Requests with equal,
	// non-empty digests are for the same job, which can be known without parsing any input.
	Digest string `json:"digest"`
}

// NewRequest returns the request for args in the current directory. It hashes the files and directories at inputPaths.
func NewRequest(args, inputPaths []string) (Request, error) {
	workingDirectory, err := os.Getwd()
	if err != nil {
		return Request{}, err
	}
	digest := sha256.New()
	digest.Write(fmt.Appendf(nil, "%q", args))
	for _, path := range inputPaths {
		if err := hashTree(digest, path); err != nil {
			return Request{}, err
		}
	}
	return Request{WorkingDirectory: workingDirectory, Args: args, Digest: fmt.Sprintf("%x", digest.Sum(nil))}, nil
}

// hashTree writes to digest the name and hash of the file at path, or of every file under it.
func hashTree(digest io.Writer, path string) error {
	info, err := os.Stat(path)
	switch {
	case path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular():
		return fmt.Errorf("every shard and the merge must read %s, but it can be read only once; save it as a file", path)
	case err != nil:
		return err
	case !info.IsDir():
		return hashFile(digest, path)
	}
	return fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return hashTree(digest, filepath.Join(path, name))
	})
}

func hashFile(digest io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // The file is read-only.
	contentHash := xxh3.New()
	if _, err := io.Copy(contentHash, file); err != nil {
		return err
	}
	_, err = fmt.Fprintf(digest, "%q %x", path, contentHash.Sum128().Bytes())
	return err
}
