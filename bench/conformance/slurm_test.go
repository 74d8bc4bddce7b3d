//go:build linux

package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/internal/testutil"
)

// startSlurm starts a cluster of the test's own, and points Slurm's commands at it.
func startSlurm(t *testing.T) {
	fixture.Require(t, "sbatch", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged")
	// Munge's socket needs a short path that all can reach, which t.TempDir does not give.
	dir, err := os.MkdirTemp("", "slurm") //nolint:usetesting // See above.
	if err != nil || os.Chmod(dir, 0o755) != nil {
		t.Fatal(err)
	}
	script := testutil.Must(filepath.Abs("../../.ci/slurm"))
	t.Setenv("SLURM_CONF", filepath.Join(dir, "slurm.conf"))
	t.Cleanup(func() {
		if out, err := exec.Command(script, "stop", dir).CombinedOutput(); err != nil {
			t.Errorf("stopping Slurm: %v\n%s", err, out)
		}
		os.RemoveAll(dir)
	})
	fixture.Run(t, script, "start", dir)
}

// enterStudyDirectory builds corank, and moves to a directory with a small study, all under names that a shell would mangle.
func enterStudyDirectory(t *testing.T, name string) (corank string) {
	dir := filepath.Join(t.TempDir(), name)
	corank = filepath.Join(dir, "corank")
	fixture.Run(t, "go", "build", "-o", corank, "../../cmd/corank")
	t.Chdir(dir)
	fixture.Run(t, corank, "simulate", "--genes", "400", "--samples", "40", "-o", name+".tsv")
	return corank
}

func waitUntilQueueEmpty(t *testing.T) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); fixture.Run(t, "squeue", "--noheader") != ""; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("jobs are stuck:\n" + fixture.Run(t, "squeue"))
		}
	}
}

func TestSlurmResubmitsFailedShards(t *testing.T) {
	startSlurm(t)
	const name = "it's \"$(echo x)\" 100%j `a`;\n#SBATCH --time=1"
	corank := enterStudyDirectory(t, name)
	output := name + ".net"
	build := []string{"build", name + ".tsv", "--rank", "clr", "--top", "3k"}
	fixture.Run(t, corank, append(build, "-o", "one.net")...)
	submit := func(succeeds bool, expected string, flags ...string) {
		t.Helper()
		flags = append(flags, "-o", output, "--slurm", "4", "--partition", "other", "--time", "17", "--memory", "300MiB", "--threads", "2")
		out, err := exec.Command(corank, append(build, flags...)...).CombinedOutput()
		if (err == nil) != succeeds || !strings.Contains(string(out), expected) {
			t.Fatalf("actual %v and %s, expected %s", err, out, expected)
		}
	}

	submit(false, "sbatch failed", "--sbatch=--no-such-option")
	submit(true, "stage 2, shards 1-4 of 4", "--sbatch=--hold")
	jobs := strings.Split(fixture.Run(t, "squeue", "--noheader", "--sort=i", "--format=%F %P %l %m %c"), "\n")
	for i, job := range jobs {
		var resources string
		jobs[i], resources, _ = strings.Cut(job, " ")
		if resources != "other 17:00 300M 2" || len(jobs) != 3 {
			t.Fatalf("one of %d jobs has %s", len(jobs), resources)
		}
	}
	submit(false, "still in Slurm's queue")

	// One shard of the second stage is lost, and with it the merge.
	fixture.Run(t, "scancel", jobs[1]+"_3")
	fixture.Run(t, "scontrol", "release", jobs[0], jobs[1]+"_[1-2,4]")
	_ = exec.Command("scontrol", "release", jobs[2]).Run() // Slurm may have dropped it already.
	waitUntilQueueEmpty(t)
	submit(false, "--force to restart", "--absolute")
	submit(true, "stage 2, shards 3 of 4")
	waitUntilQueueEmpty(t)
	if _, err := os.Stat(output); err != nil {
		t.Fatalf("%v\n%s", err, testutil.Must(os.ReadFile(output+".slurm/merge.log")))
	}
	fixture.Run(t, "diff", "-r", "one.net", output)
	tasks := fixture.Run(t, "squeue", "--noheader", "--array", "--states=COMPLETED", "--format=%i")
	if len(strings.Fields(tasks)) != 2*4+1 {
		t.Fatalf("each shard and the merge should have run once, but these did: %s", tasks)
	}
	if _, err := os.Stat(output + ".slurm/work"); err == nil {
		t.Fatal("the work directory is still there")
	}
	submit(false, "already exists")
}
