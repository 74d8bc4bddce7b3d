package checkpoint

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Job identifies the job whose chunks a directory holds.
type Job struct {
	// Version is the version of corank. Chunks are invalid in any other version.
	Version string `json:"program"`
	// Properties holds everything else that determines the chunks.
	Properties []Property `json:"properties"`
	// ShardCount and StageCount are 0 in the checkpoint of a single process.
	ShardCount int `json:"shards"`
	StageCount int `json:"stages"`
	// Request is not part of the job's identity.
	Request Request `json:"request"`
}

// Property is one component of a job's identity.
type Property struct {
	// Name completes the message "with a different ...".
	Name   string `json:"name"`
	Digest string `json:"sha256"`
}

// NewProperty returns a property with the digest of value, which must be encodable as JSON.
func NewProperty(name string, value any) Property {
	return Property{Name: name, Digest: fmt.Sprintf("%x", computeDigest(value))}
}

func computeDigest(value any) [sha256.Size]byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return sha256.Sum256(text)
}

const versionProperty = "version of corank"

// findDifference returns the name of the first property in which j and other differ, or "".
func (j Job) findDifference(other Job) string {
	if j.Version != other.Version || len(j.Properties) != len(other.Properties) {
		return versionProperty
	}
	for _, property := range j.Properties {
		if !slices.Contains(other.Properties, property) {
			return property.Name
		}
	}
	if j.ShardCount != other.ShardCount {
		return "number of shards"
	}
	return ""
}

// MatchesRequest reports whether j was started by the given version of corank with shardCount and request.
func (j Job) MatchesRequest(version string, shardCount int, request Request) bool {
	return j.Version == version && j.ShardCount == shardCount &&
		j.Request.Digest == request.Digest && j.Request.WorkingDirectory == request.WorkingDirectory
}

// JobMismatchError reports that the file or directory at Path belongs to a job that differs in Property.
type JobMismatchError struct{ Path, Property string }

func (e *JobMismatchError) Error() string {
	return fmt.Sprintf("%s is from another job, with a different %s", e.Path, e.Property)
}

// IsJobMismatch reports whether the tree of err holds a *JobMismatchError.
func IsJobMismatch(err error) bool {
	_, found := errors.AsType[*JobMismatchError](err)
	return found
}
