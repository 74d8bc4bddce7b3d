package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/corank/corank/cmd/internal/cli"
	"github.com/corank/corank/internal/disk"
)

var everyFault = flag.Bool("every-fault", false, "try many more kills, failures and corrupt files")

func selectCount(quick, thorough int) int {
	if *everyFault {
		return thorough
	}
	return quick
}

// faultyMain is "faulty-corank FAULT N DELAY ARG...". At its Nth disk operation
// it fails, or is killed DELAY microseconds later. If it gets to the end, it prints the number of operations.
func faultyMain() {
	fault := os.Args[1]
	operationIndex, _ := strconv.ParseInt(os.Args[2], 10, 64)
	delay, _ := time.ParseDuration(os.Args[3] + "us")
	os.Args = slices.Delete(os.Args, 1, 4)
	kill := func() {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	var operations atomic.Int64
	status := cli.Main(disk.WithFaults(context.Background(), func(string, string) error {
		switch {
		case operations.Add(1) != operationIndex:
		case fault == "fail":
			return syscall.ENOSPC
		case delay == 0:
			kill()
		default:
			time.AfterFunc(delay, kill)
		}
		return nil
	}))
	fmt.Print(operations.Load())
	os.Exit(status)
}

// run runs a command line in dir.
func run(directory, line string) (stdout, stderr string, status int) {
	words := strings.Fields(line)
	command := exec.Command(words[0], words[1:]...)
	var out, stderrBuffer bytes.Buffer
	command.Dir = directory
	command.Stdout = &out
	command.Stderr = &stderrBuffer
	_ = command.Run() // The caller checks the status.
	return out.String(), stderrBuffer.String(), command.ProcessState.ExitCode()
}

func mustRun(t *testing.T, directory string, lines ...string) (stdout string) {
	t.Helper()
	for _, line := range lines {
		out, stderr, status := run(directory, line)
		stdout = out
		if status != 0 {
			t.Fatalf("%s: status %d: %s", line, status, stderr)
		}
	}
	return stdout
}

// tree is the files under a path, by name. A directory is an empty file.
type tree map[string]string

func readTree(t *testing.T, directory, under string) tree {
	files := tree{}
	_ = fs.WalkDir(os.DirFS(directory), under, func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			data, _ := os.ReadFile(filepath.Join(directory, name))
			files[name+map[bool]string{true: "/"}[entry.IsDir()]] = string(data)
		} else if name != under {
			t.Fatal(err)
		}
		return nil
	})
	return files
}

func (files tree) restore(t *testing.T, directory string) {
	err := os.RemoveAll(directory)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path := filepath.Join(directory, name); err == nil && strings.HasSuffix(name, "/") {
			err = os.MkdirAll(path, 0o777)
		} else if err == nil {
			err = cmp.Or(os.MkdirAll(directory, 0o777), os.WriteFile(path, []byte(files[name]), 0o666))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
}

const simulateCommand = "corank simulate --genes 150 --samples 12 -o study.tsv --truth modules.tsv"

var shards = []string{"corank build study.tsv --shard 1/2 -o work", "corank build study.tsv --shard 2/2 -o work"}

// createInputs creates directory with the inputs of the fault tests, and runs the command lines of setup in it.
func createInputs(t *testing.T, directory string, setup []string) {
	files := tree{
		"cells.h5ad":    readText(t, "../../format/matrix/testdata/current.h5ad"),
		"guides.txt":    "G00001\nG00002\nG00003\nG00004\nG00005\n",
		"samples.tsv":   "sample\tgroup\n",
		"labels.tsv":    "gene\tsymbol\tdescription\n",
		"orthologs.tsv": "first\tsecond\n",
	}
	for i := 1; i <= 12; i++ {
		files["samples.tsv"] += fmt.Sprintf("S%03d\t%c\n", i, 'a'+i%2)
	}
	for i := 1; i <= 150; i++ {
		files["labels.tsv"] += fmt.Sprintf("G%05d\tSYM%[1]d\tprotein %[1]d\n", i)
		files["orthologs.tsv"] += fmt.Sprintf("G%05d\tG%05[1]d\n", i)
	}
	files.restore(t, directory)
	mustRun(t, directory, append([]string{simulateCommand}, setup...)...)
}

// These are parts of command lines that several fault tests share.
const (
	secondStudy     = "corank simulate --genes 150 --samples 12 --seed 2 -o second.tsv"
	buildNetwork    = "corank build study.tsv --max-rank 30 -o net"
	buildOther      = "corank build study.tsv --max-rank 30 --measure spearman -o other"
	differentialJob = "differential study.tsv --samples samples.tsv --condition group --contrast a,b --permutations 5 --top 500"
	conservationJob = "conservation net other --orthologs orthologs.tsv"
	groupsJob       = "build study.tsv --samples samples.tsv --by group -o groups --top "
	candidatesJob   = "candidates net --guides guides.txt -o candidates --limit "
)

// writeJobs are the jobs that are interrupted: what comes before, the job, and its output.
var writeJobs = map[string]struct {
	before      []string
	job, output string
}{
	"sparse matrix":   {nil, "import cells.h5ad -o m.arrow", "m.arrow"},
	"labelled matrix": {nil, "import study.tsv --labels labels.tsv -o m.arrow", "m.arrow"},
	"metacells":       {nil, "normalize cells.h5ad --steps metacells=3,none -o m.parquet", "m.parquet"},
	"groups":          {nil, groupsJob + "200", "groups"},
	"groups again":    {[]string{"corank " + groupsJob + "99"}, groupsJob + "200 --force", "groups"},
	"joint":           {[]string{secondStudy}, "build study.tsv second.tsv --labels labels.tsv --top 500 -o net", "net"},
	"differential":    {nil, differentialJob + " -o changed", "changed"},
	"conservation":    {[]string{buildNetwork, buildOther}, conservationJob + " -o conserved.net", "conserved.net"},
	"candidates again": {
		[]string{buildNetwork, "corank " + candidatesJob + "5"}, candidatesJob + "9 --force", "candidates",
	},
	"preservation": {
		[]string{secondStudy}, "preservation study.tsv second.tsv --clusters modules.tsv --permutations 10 -o z.xlsx", "z.xlsx",
	},
	"consensus modules": {
		nil, "cluster study.tsv study.tsv --method wgcna --samples samples.tsv --traits group -o modules", "modules",
	},
	"import": {nil, "import study.tsv -o m.arrow", "m.arrow"},
	"import again": {
		[]string{"corank normalize study.tsv --steps top-variable=9 -o m.arrow"},
		"import study.tsv -o m.arrow --force",
		"m.arrow",
	},
	"build":       {nil, "build study.tsv -o net", "net"},
	"build again": {[]string{"corank build study.tsv -o net --top 99"}, "build study.tsv -o net --force", "net"},
	"merge":       {shards, "merge work -o net", "net"},
	"merge again": {append(shards[:2:2], "corank build study.tsv -o net --top 99"), "merge work -o net --force", "net"},
	// A first export has placeholders without rows until its commit, so only its recovery is checked here.
	"export": {[]string{"corank build study.tsv -o net"}, "export net lake", "lake/views.sql"},
	"export again": {
		[]string{"corank build study.tsv -o net", "corank export net lake --top 99"},
		"export net lake --clusters modules.tsv",
		"lake/networks/network=net",
	},
}

// interruption is a job in its directory, and the states that it may leave there.
type interruption struct {
	dir, job, output string
	operationCount   int
	before, after    tree // the whole directory
	old, new         tree // the output
}

func forEachWriteJob(t *testing.T, test func(t *testing.T, i interruption)) {
	for name, w := range writeJobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			i := interruption{dir: filepath.Join(t.TempDir(), "work"), job: w.job, output: w.output}
			createInputs(t, i.dir, w.before)
			i.before = readTree(t, i.dir, ".")
			i.old = readTree(t, i.dir, i.output)
			stdout := mustRun(t, i.dir, "faulty-corank none 0 0 "+i.job)
			i.operationCount, _ = strconv.Atoi(stdout[strings.LastIndexByte(stdout, '\n')+1:])
			i.after = readTree(t, i.dir, ".")
			i.new = readTree(t, i.dir, i.output)
			if i.operationCount < 4 || maps.Equal(i.old, i.new) {
				t.Fatalf("the job changed nothing in %d operations", i.operationCount)
			}
			test(t, i)
		})
	}
}

// checkRecovery checks that a fault left the old output or the new one, and that running the job again gives the complete result.
func (i interruption) checkRecovery(t *testing.T, fault string) {
	remaining := readTree(t, i.dir, i.output)
	if !maps.Equal(remaining, i.old) && !maps.Equal(remaining, i.new) {
		t.Fatalf("%s left a mixture: %v", fault, slices.Sorted(maps.Keys(remaining)))
	}
	if _, stderr, status := run(
		i.dir,
		"corank "+i.job,
	); status != 0 &&
		(!maps.Equal(remaining, i.new) || !strings.Contains(stderr, "already exists")) {
		t.Fatalf("after %s: %s", fault, stderr)
	}
	if all := readTree(t, i.dir, "."); !maps.Equal(all, i.after) {
		t.Fatalf("after %s, the next run left %v", fault, slices.Sorted(maps.Keys(all)))
	}
}

func TestOutputAtomicUnderKill(t *testing.T) {
	killCount := selectCount(4, 25)
	forEachWriteJob(t, func(t *testing.T, i interruption) {
		random := rand.New(rand.NewPCG(1, uint64(i.operationCount)))
		for killedCount, attempt := 0, 0; killedCount < killCount; attempt++ {
			// Half of the moments fall among the last operations, where the output is committed.
			operationIndex := i.operationCount - random.IntN([]int{4, i.operationCount}[attempt%2])
			delay := random.IntN(2) * random.IntN(1500)
			i.before.restore(t, i.dir)
			fault := fmt.Sprintf("faulty-corank kill %d %d ", operationIndex, delay)
			if _, stderr, status := run(i.dir, fault+i.job); status != 0 && strings.Contains(stderr, "corank:") {
				t.Fatalf("%s: %s", fault, stderr)
			} else if status != 0 {
				killedCount++
			}
			i.checkRecovery(t, fault)
		}
	})
}

func TestOutputAtomicUnderDiskErrors(t *testing.T) {
	forEachWriteJob(t, func(t *testing.T, i interruption) {
		step := selectCount(max(17, i.operationCount/4), 1)
		for operationIndex := 1; operationIndex <= i.operationCount; operationIndex++ {
			if operationIndex > 2 && operationIndex < i.operationCount-4 && operationIndex%step != 0 {
				continue
			}
			i.before.restore(t, i.dir)
			fault := fmt.Sprintf("faulty-corank fail %d 0 ", operationIndex)
			// Only a failed exchange has a fallback.
			_, stderr, status := run(i.dir, fault+i.job)
			if status == 0 && !maps.Equal(readTree(t, i.dir, "."), i.after) ||
				status != 0 && (status != 1 || !strings.Contains(stderr, syscall.ENOSPC.Error())) {
				t.Fatalf("%s: status %d: %s", fault, status, stderr)
			}
			i.checkRecovery(t, fault)
		}
	})
}
