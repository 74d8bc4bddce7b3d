//go:build !race

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/testutil"
)

// pyarrow writes a table as one batch, which here is larger than the memory limit.
func TestImportOfOneLargeBatchWithinLimit(t *testing.T) {
	const geneCount, sampleCount, limitMiB = 40_000, 500, 128
	geneIDs := make(table.Texts, geneCount)
	values := make(table.Numbers[float64], geneCount+sampleCount)
	for i := range values {
		geneIDs[i%geneCount] = fmt.Sprintf("AT1G%05d", i%geneCount)
		values[i] = 5 + float64(i*i%1009)/128
	}
	batch := table.Batch{{Name: "gene", Values: geneIDs}}
	for sample := range sampleCount {
		batch = append(batch, table.Column{Name: fmt.Sprint("S", sample), Values: values[sample:][:geneCount]})
	}
	directory := t.TempDir()
	for _, encoding := range []table.Encoding{table.ArrowStream, table.Arrow} {
		file := testutil.Must(os.Create(filepath.Join(directory, "table")))
		testutil.Must(0, table.Write(t.Context(), file, table.Format{Encoding: encoding}, 1, table.Of(batch...)))
		testutil.Must(file.Seek(0, 0))
		command := exec.Command("corank", "import", "-", "-o", "m.arrow", "--force", "--memory", fmt.Sprint(limitMiB, "MiB"))
		command.Dir = directory
		command.Stdin = bufio.NewReader(file) // Anything but a file becomes a pipe.
		peakMiB := measurePeakMiB(t, command)
		testutil.Must(0, file.Close())
		t.Logf("%s: %d MiB", encoding, peakMiB)
		if peakMiB >= limitMiB {
			t.Errorf("%s: the peak is %d MiB, expected less than %d", encoding, peakMiB, limitMiB)
		}
		if info := mustRun(t, directory, "corank info m.arrow"); !strings.Contains(info, fmt.Sprintf("genes\t%d\n", geneCount)) {
			t.Errorf("%s: the matrix is\n%s", encoding, info)
		}
	}
}
