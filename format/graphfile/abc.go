package graphfile

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
)

// WriteABC writes edges to out as MCL's label input: two gene IDs and a weight
// on each line. The weight is the column "score", or its reciprocal if scoring.LowerIsBetter.
func WriteABC(out io.Writer, scoring network.Scoring, edges table.Batches) error {
	buffered := bufio.NewWriterSize(out, writeBufferBytes)
	for batch, err := range edges {
		if err != nil {
			return err
		}
		scoreColumn := slices.IndexFunc(batch, func(column table.Column) bool { return column.Name == "score" })
		for row, score := range batch[scoreColumn].Values.(table.Numbers[float32]) {
			source := batch[0].Cell(row).(string)
			target := batch[1].Cell(row).(string)
			line, err := appendABCLine(buffered.AvailableBuffer(), source, target, score, scoring.LowerIsBetter)
			if err != nil {
				return err
			}
			if _, err := buffered.Write(line); err != nil {
				return err
			}
		}
	}
	return buffered.Flush()
}

func appendABCLine(line []byte, source, target string, score float32, lowerIsBetter bool) ([]byte, error) {
	if strings.HasPrefix(source, "#") {
		source, target = target, source // MCL reads a line that starts with # as a comment.
	}
	if strings.HasPrefix(source, "#") || strings.ContainsAny(source, "\t\r\n") || strings.ContainsAny(target, "\t\r\n") {
		return nil, fmt.Errorf("the abc format cannot hold the pair %q and %q; rename them, or write .tsv or .graphml",
			source, target)
	}
	if score < 0 || score == 0 && lowerIsBetter {
		return nil, fmt.Errorf("%s and %s have the score %v, which gives no positive weight for MCL; cut such edges off",
			source, target, score)
	}
	weight := score
	if lowerIsBetter {
		weight = 1 / score
	}
	line = append(line, source...)
	line = append(line, '\t')
	line = append(line, target...)
	line = append(line, '\t')
	line = strconv.AppendFloat(line, float64(weight), 'g', -1, 32)
	return append(line, '\n'), nil
}
