//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/testutil"
)

// pipeCases holds command lines. An argument <NAME is the table in/NAME.tsv, which each variant supplies differently.
var pipeCases = []string{
	"build <counts -o out",
	"build <counts <arrays --normalize auto -o out",
	"build <counts --by condition --samples <samples -o out",
	"build <counts --within condition --samples <samples -o out",
	"build in/counts.tsv in/arrays.tsv --gene-map <map -o out",
	"build <counts --dry-run",
	"build <arrays --measure weighted --weights <weights --labels <labels -o out",
	"build <arrays --probe-map <map -o out",
	"candidates in/a.net --guides <guides --annotation <go",
	"cluster <arrays --method kmeans --centers <three --only <genes",
	"cluster <arrays <counts --method wgcna --power 6",
	"cluster <arrays --method wgcna --power 6 --samples <samples --traits condition -o out",
	"compare <arrays <counts --measure pearson --rank hrr --annotation <go --guides <guides -o out",
	"conservation in/a.net in/b.net --orthologs <orthologs",
	"differential <counts --samples <samples --condition condition --contrast control,treated -o out",
	"differential <arrays <arrays2 -o out",
	"edges in/a.net --labels <labels",
	"edges in/joint.net --top 20 --matrix <counts --matrix <arrays",
	"enrich <arrays --clusters <clusters --annotation <go",
	"enrich in/a.net --genes <genes --annotation <go",
	"ensemble <counts --lengths <lengths --scales fpkm,tmm --permutations 2 --bootstraps 5 -o out",
	"evaluate <arrays --annotation <go --decay G00001",
	"evaluate in/a.net in/b.net --guides <guides --annotation <go",
	"export in/a.net out --clusters <clusters",
	"import <counts --gene-map <map",
	"import <arrays <other",
	"import <edges --edges --lower-is-better --measured <measured -o out",
	"info <counts",
	"judge <arrays <clusters --annotation <go",
	"judge in/a.net <clusters --matrix <arrays",
	"known-links in/a.net --links <edges --traits <go --matrix <counts",
	"meta in/a.net <clusters",
	"neighbors <arrays --genes <three --limit 5",
	"neighbors in/joint.net G00001 --matrix <counts --matrix <arrays",
	"normalize <counts --steps gene-list,tpm,select-samples --gene-list <genes --lengths <lengths " +
		"--samples <samples --where condition=control",
	"overlap in/a.net in/b.net --id-map <map",
	"phenotypes in/a.net --genes <genes --clusters <clusters --families <map",
	"plot cooccurrence <overlap -o out.svg",
	"plot dendrogram in/genes.nwk --clusters <clusters -o out.svg",
	"plot network in/a.net --guides <guides --labels <labels -o out.svg",
	"plot preservation <preservation -o out.svg",
	"plot terms <terms -o out.svg",
	"plot traits <traits -o out.svg",
	"predict in/a.net --genes <three --annotation <go",
	"preservation <arrays <counts --clusters <clusters --permutations 10",
	"profiles <arrays <clusters --samples <samples --group condition",
	"regulators <counts --samples <samples --condition condition --contrast control,treated " +
		"--regulators <three --targets <genes -o out",
	"report in/a.net --annotation <go --guides <guides --labels <labels -o out.html",
	"robustness in/a.net --matrix <arrays --method greedy --max-rank 5",
	"subgraph in/a.net --guides <guides",
	"subgraph in/a.net --genes <genes",
	"terms in/a.net --annotation <go",
	"topology in/a.net --labels <labels",
	"verify <counts",
	"verify in/a.net --matrix <arrays",
	"verify in/joint.net --matrix <counts --matrix <arrays",
	"vote in/a.net in/b.net --method weighted --annotation <go --links <edges -o out",
}

// createPipeInputs returns a directory with the networks and tables of pipeCases.
func createPipeInputs(t *testing.T) string {
	parent := t.TempDir()
	mustRun(t, parent, "corank simulate --tutorial --genes 120 -o in")
	directory := filepath.Join(parent, "in")
	mustRun(t, directory,
		"corank simulate --genes 120 --samples 20 --seed 2 -o arrays2.tsv",
		"corank build arrays.tsv --top 600 -o a.net",
		"corank build counts.tsv --top 600 -o b.net",
		"corank build counts.tsv arrays.tsv --top 600 -o joint.net",
		"corank edges a.net -o edges.tsv",
		"corank cluster a.net --method greedy -o clusters.tsv",
		"corank cluster arrays.tsv --method wgcna --power 6 --samples samples.tsv --traits condition --tree genes.nwk -o modules",
		"corank overlap a.net b.net -o overlap.tsv",
		"corank preservation arrays.tsv counts.tsv --clusters clusters.tsv --permutations 10 -o preservation.tsv",
	)
	testutil.Must(0, os.Rename(filepath.Join(directory, "modules", "traits.tsv"), filepath.Join(directory, "traits.tsv")))
	for name, rows := range map[string]struct {
		header, format string
		count          int
	}{
		"other":     {"gene\tx\ty", "G%05[1]d\t7.%[1]d\t8.%[1]d", 120},
		"terms":     {"term_a\tterm_b\tp", "T0\tT%[1]d\t0.0%[1]d", 4},
		"three":     {"gene", "G%05[1]d", 3},
		"genes":     {"gene", "G%05[1]d", 40},
		"measured":  {"gene", "G%05[1]d", 120},
		"labels":    {"gene\tsymbol", "G%05[1]d\tSYM%[1]d", 120},
		"map":       {"probe\tgene", "G%05[1]d\tLOC%[1]d", 120},
		"orthologs": {"gene_a\tgene_b", "G%05[1]d\tG%05[1]d", 120},
		"weights":   {"sample\tweight", "S%03[1]d\t0.5%[1]d", 60},
	} {
		text := rows.header + "\n"
		for row := range rows.count {
			text += fmt.Sprintf(rows.format+"\n", row+1)
		}
		testutil.Must(0, os.WriteFile(filepath.Join(directory, name+".tsv"), []byte(text), 0o666))
	}
	return directory
}

// encodeTSV returns the table at path in encoding, in batches of 50 rows. A column is numeric if all its fields are.
func encodeTSV(t *testing.T, path string, encoding table.Encoding) []byte {
	var rows [][]string
	for line := range strings.Lines(string(testutil.Must(os.ReadFile(path)))) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	const batchRows = 50
	batches := make([]table.Batch, (len(rows)-2)/batchRows+1)
	for column, name := range rows[0] {
		var texts table.Texts
		var numbers table.Numbers[float64]
		for _, row := range rows[1:] {
			texts = append(texts, row[column])
			if number, err := strconv.ParseFloat(row[column], 64); err == nil {
				numbers = append(numbers, number)
			}
		}
		for i := range batches {
			end := min(len(texts), (i+1)*batchRows)
			var values table.Values = texts[i*batchRows : end]
			if len(numbers) == len(texts) {
				values = numbers[i*batchRows : end]
			}
			batches[i] = append(batches[i], table.Column{Name: name, Values: values})
		}
	}
	var out bytes.Buffer
	testutil.Must(0, table.Write(t.Context(), &out, table.Format{Encoding: encoding}, 1, func(yield func(table.Batch, error) bool) {
		for i := 0; i < len(batches) && yield(batches[i], nil); {
			i++
		}
	}))
	return out.Bytes()
}

// pipeVariant is one way to supply the tables of a case.
type pipeVariant struct {
	// encoding is that of the piped tables, or "" if none is piped.
	encoding table.Encoding
	// stdinName is the table on standard input. If it is "", every table comes from a named pipe.
	stdinName string
	// isTruncated omits the end marker of an Arrow stream, so that it ends at a batch boundary.
	isTruncated bool
}

// runPipeCase runs line in a new directory. It returns standard output and the files written there.
func runPipeCase(t *testing.T, inputDirectory, line string, variant pipeVariant) (outputs tree, stderr string, err error) {
	// A command that opens a named pipe twice would wait forever.
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	directory := t.TempDir()
	testutil.Must(0, os.Symlink(inputDirectory, filepath.Join(directory, "in")))
	command := exec.CommandContext(ctx, "corank", "--memory", "256MiB", "--threads", "2")
	command.Dir = directory
	var inputPaths []string
	for argument := range strings.FieldsSeq(line) {
		name, isTable := strings.CutPrefix(argument, "<")
		if !isTable {
			command.Args = append(command.Args, argument)
			continue
		}
		argument = name + ".tsv"
		source := filepath.Join(inputDirectory, argument)
		path := filepath.Join(directory, argument)
		inputPaths = append(inputPaths, path)
		switch {
		case name == variant.stdinName:
			data := encodeTSV(t, source, variant.encoding)
			if variant.isTruncated {
				data = data[:len(data)-8]
			}
			command.Stdin = bytes.NewReader(data)
			argument = "-"
		case variant.encoding != "" && variant.stdinName == "":
			defer serveNamedPipe(path, encodeTSV(t, source, variant.encoding))()
		default:
			testutil.Must(0, os.Link(source, path))
		}
		command.Args = append(command.Args, argument)
	}
	var errorBuffer bytes.Buffer
	command.Stderr = &errorBuffer
	stdout, err := command.Output()
	outputs = tree{"stdout": string(stdout)}
	for _, entry := range testutil.Must(os.ReadDir(directory)) {
		if entry.Name() != "in" && !slices.Contains(inputPaths, filepath.Join(directory, entry.Name())) {
			maps.Copy(outputs, readTree(t, directory, entry.Name()))
		}
	}
	return outputs, errorBuffer.String(), err
}

// serveNamedPipe creates a named pipe at path, and writes data to its first reader. stop ends the writer.
func serveNamedPipe(path string, data []byte) (stop func()) {
	testutil.Must(0, syscall.Mkfifo(path, 0o666))
	done := make(chan struct{})
	go func() {
		defer close(done)
		pipe := testutil.Must(os.OpenFile(path, os.O_WRONLY, 0))
		_, _ = pipe.Write(data) // A reader that fails closes the pipe early.
		_ = pipe.Close()
	}()
	return func() {
		// This unblocks the writer if there was no reader.
		pipe := testutil.Must(os.OpenFile(path, os.O_RDWR, 0))
		go func() { _, _ = io.Copy(io.Discard, pipe) }()
		<-done
		_ = pipe.Close()
	}
}

// findDifference returns the name of an output that differs from expected, or "". It ignores
// outputs that record times or round by the order of names, and those that mention replacedName.
func findDifference(actual, expected tree, replacedName string) string {
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		content, exists := actual[name]
		isVolatile := volatileOutputPattern.MatchString(name) ||
			replacedName != "" && strings.Contains(name+expected[name], replacedName)
		if !isVolatile && (!exists || content != expected[name]) {
			return name
		}
	}
	return ""
}

var volatileOutputPattern = regexp.MustCompile(`\.json$|\.html$|provenance|lock|anova`)

func TestCommandsReadPipedTables(t *testing.T) {
	testutil.SkipIfShort(t)
	inputDirectory := createPipeInputs(t)
	for index, line := range pipeCases {
		t.Run(strings.Fields(line)[0], func(t *testing.T) {
			t.Parallel()
			expected, stderr, err := runPipeCase(t, inputDirectory, line, pipeVariant{})
			if err != nil {
				t.Fatalf("%s: %v: %s", line, err, stderr)
			}
			// Neither encoding depends on the kind of pipe, so the cases alternate between the two pairings.
			encodings := []table.Encoding{table.ArrowStream, table.Parquet}
			variants := []pipeVariant{{encoding: encodings[1-index%2]}}
			for _, match := range regexp.MustCompile(`<(\w+)`).FindAllStringSubmatch(line, -1) {
				variants = append(
					variants,
					pipeVariant{encodings[index%2], match[1], false},
					pipeVariant{table.ArrowStream, match[1], true},
				)
			}
			for _, variant := range variants {
				actual, stderr, err := runPipeCase(t, inputDirectory, line, variant)
				if variant.isTruncated {
					if err == nil || !strings.Contains(stderr, "stream is truncated") || !maps.Equal(actual, tree{"stdout": ""}) {
						t.Errorf("%s, %+v: %v, outputs %.200q: %s", line, variant, err, actual, stderr)
					}
				} else if name := findDifference(actual, expected, variant.stdinName); err != nil || name != "" {
					t.Errorf(
						"%s, %+v: %v: %s\n%s is %.300q, expected %.300q",
						line,
						variant,
						err,
						stderr,
						name,
						actual[name],
						expected[name],
					)
				}
			}
			if !strings.Contains(line, " out") && !strings.Contains(line, "--dry-run") {
				checkDeviceOutputs(t, inputDirectory, line, expected["stdout"])
			}
		})
	}
}

// checkDeviceOutputs checks that line, which prints expectedTable, also writes to /dev/stdout and /dev/null.
func checkDeviceOutputs(t *testing.T, inputDirectory, line, expectedTable string) {
	for device, expected := range map[string]string{"/dev/stdout": expectedTable, "/dev/null": ""} {
		actual, stderr, err := runPipeCase(t, inputDirectory, line+" -o "+device, pipeVariant{})
		if err != nil || !maps.Equal(actual, tree{"stdout": expected}) {
			t.Errorf("%s -o %s: %v, outputs %.200q: %s", line, device, err, actual, stderr)
		}
	}
}

func TestPipeCasesCoverCommands(t *testing.T) {
	// serve does not exit, and the others read no table.
	covered := []string{"serve", "merge", "simulate", "version", "completion", "help"}
	for _, line := range pipeCases {
		covered = append(covered, strings.Fields(line)[0])
	}
	reference := string(testutil.Must(os.ReadFile("../../docs/commands.md")))
	matches := regexp.MustCompile(`(?m)^## corank (\S+)`).FindAllStringSubmatch(reference, -1)
	if len(matches) == 0 {
		t.Fatal("the reference lists no command")
	}
	for _, match := range matches {
		if !slices.Contains(covered, match[1]) {
			t.Errorf("pipeCases has no case for %s", match[1])
		}
	}
}
