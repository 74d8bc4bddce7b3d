//go:build unix

package slurm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/cmd/internal/slurm"
	"github.com/corank/corank/internal/testutil"
)

// fakeSbatch enforces $FAKE_LIMIT as MaxArraySize, and runs each task at once. Job IDs count from 1.
const fakeSbatch = `tasks=none
for arg; do
	case $arg in --array=*) tasks=$(echo "${arg#*=}" | tr , ' ') ;; esac
done
for range in $tasks; do
	if [ "$range" = none ]; then sh "$arg"; continue; fi
	[ "${range#*-}" -lt "$FAKE_LIMIT" ] || { echo 'Invalid job array specification' >&2; exit 1; }
	task=${range%-*}
	while [ "$task" -le "${range#*-}" ]; do
		SLURM_ARRAY_TASK_ID=$task sh "$arg"
		task=$((task + 1))
	done
done
echo "$(grep -c . "$0.log");east"`

// fakeSlurm is a directory of executables, each of which appends its arguments to a log.
type fakeSlurm string

// newFakeJob returns a job whose Slurm commands are fakes. config is the output of scontrol.
func newFakeJob(t *testing.T, config string, arrayLimit int) (slurm.Job, fakeSlurm) {
	directory := t.TempDir()
	for name, body := range map[string]string{
		"sbatch":   fakeSbatch,
		"scontrol": "echo '" + config + "'",
		"squeue":   `case $1 in --clusters=*) printf 'CLUSTER: east\n7\n7\n8\nCLUSTER: west\n' ;; esac`,
		"corank":   "",
	} {
		script := "#!/bin/sh\necho \"$*\" >>\"$0.log\"\n" + body + "\n"
		if err := os.WriteFile(filepath.Join(directory, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", directory+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("FAKE_LIMIT", fmt.Sprint(arrayLimit))
	t.Setenv("SBATCH_CLUSTERS", "")
	t.Setenv("SLURM_CPUS_ON_NODE", "1")
	return slurm.Job{
		ShardCount:       10,
		Directory:        t.TempDir(),
		WorkingDirectory: directory,
		BuildCommand:     []string{"corank", "build", "m.tsv"},
		MergeCommand:     []string{"corank", "merge", "work"},
	}, fakeSlurm(directory)
}

// readCalls returns the arguments of each call of program.
func (f fakeSlurm) readCalls(program string) []string {
	return strings.Split(strings.TrimSpace(string(testutil.Must(os.ReadFile(filepath.Join(string(f), program+".log"))))), "\n")
}

func TestSubmitSplitsArraysAtLimit(t *testing.T) {
	shardsByStage := [][]int{{1, 2, 3, 4, 5, 7, 10}, {3, 4}}
	var expected []string
	for stage, shards := range shardsByStage {
		for _, shard := range shards {
			expected = append(expected, fmt.Sprintf("build --threads=1 --shard=%d/10 --stage=%d m.tsv", shard, stage+1))
		}
	}
	expected = append(expected, "merge --threads=1 work")
	for _, c := range []struct {
		config     string
		arrayLimit int
		// These are the jobs on which the last array and the merge depend.
		stageDependency, mergeDependency string
	}{
		{"MaxArraySize            = 1001", 1001, "1", "2"},
		{"MaxArraySize            = 4", 4, "1:2:3", "4:5"},
		{"MaxArraySize = 1001\nSchedulerParameters = bf_continue,max_array_tasks=4", 4, "1:2:3", "4:5"},
		{"MaxArraySize            = 0", 0, "1:2:3:4:5:6:7", "8:9"},
	} {
		job, fake := newFakeJob(t, c.config, c.arrayLimit)
		if err := job.Submit(t.Context(), shardsByStage); err != nil {
			t.Fatalf("%s: %v", c.config, err)
		}
		if actual := fake.readCalls("corank"); !slices.Equal(actual, expected) {
			t.Errorf("%s: ran %q, expected %q", c.config, actual, expected)
		}
		calls := fake.readCalls("sbatch")
		for i, ids := range []string{c.stageDependency, c.mergeDependency} {
			if call := calls[len(calls)-2+i]; !strings.Contains(call, "--dependency=afterok:"+ids+" ") ||
				strings.Contains(call, "--clusters") {
				t.Errorf("%s: sbatch %s, expected a dependency on %s in the default cluster", c.config, call, ids)
			}
		}
	}
}

func TestClustersReachEveryCommand(t *testing.T) {
	for _, options := range [][]string{{"--clusters=east,west"}, {"--cluster", "east,west"}, {"-Meast,west"}, {"-M", "east,west"}, nil} {
		job, fake := newFakeJob(t, "MaxArraySize = 1001", 1001)
		job.SbatchOptions = append(options, "--cluster-constraint=gpu")
		if options == nil {
			t.Setenv("SBATCH_CLUSTERS", "east,west")
		}
		commands := testutil.Must(job.ListCancelCommands(t.Context()))
		if call := fake.readCalls("squeue")[0]; !strings.HasPrefix(call, "--clusters=east,west ") {
			t.Errorf("%q: squeue %s", options, call)
		}
		if expected := []string{"scancel --clusters=east 7 8"}; !slices.Equal(commands, expected) {
			t.Errorf("%q: cancel commands are %q, expected %q", options, commands, expected)
		}
		if err := job.Submit(t.Context(), [][]int{{1}}); err != nil {
			t.Fatal(err)
		}
		calls := fake.readCalls("scontrol")
		if !slices.Equal(calls, []string{"--clusters=east show config", "--clusters=west show config"}) {
			t.Errorf("%q: scontrol %q", options, calls)
		}
		if call := fake.readCalls("sbatch")[1]; !strings.Contains(call, " --clusters=east --parsable") {
			t.Errorf("%q: the merge is not in the cluster of the shards: sbatch %s", options, call)
		}
	}
}
