package genefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
)

// Bases is a set of nucleotides as a bit mask: A, C, G and T are 1, 2, 4 and 8.
type Bases byte

// iupacCodes has each IUPAC code at the index that equals its bit mask.
const iupacCodes = "-ACMGRSVTWYHKDBN"

var basesOfCode = func() (bases [256]Bases) {
	for mask, code := range []byte(iupacCodes) {
		bases[code] = Bases(mask)
	}
	bases['U'] = bases['T']
	bases['X'] = bases['N']
	copy(bases['a':'z'+1], bases['A':'Z'+1])
	return bases
}()

// ParseBases returns the bases of an IUPAC code in either case, or 0 for any other byte.
func ParseBases(code byte) Bases { return basesOfCode[code] }

// Complement returns the bases on the opposite strand.
func (b Bases) Complement() Bases { return b&1<<3 | b&2<<1 | b&4>>1 | b&8>>3 }

// ReadFASTA reads the file at path, which may be compressed; "-" is standard
// input. It calls visitHeader with the first word of each header, and then
// visitSequence with each line of that record. The slice is valid only during the call.
func ReadFASTA(ctx context.Context, path string, visitHeader func(id string), visitSequence func([]Bases)) error {
	hasHeader := false
	var sequence []Bases
	err := ForEachLine(ctx, path, func(line []byte) (err error) {
		switch {
		case line[0] == ';' || line[0] == '#':
		case line[0] == '>':
			words := bytes.Fields(line[1:])
			if len(words) == 0 {
				return errors.New("the header has no ID; put the gene ID after the >")
			}
			hasHeader = true
			visitHeader(string(words[0]))
		case !hasHeader:
			return errors.New("is not FASTA, which starts with a line such as >GENE")
		default:
			sequence, err = appendBases(sequence[:0], line)
			if err != nil {
				return err
			}
			visitSequence(sequence)
		}
		return nil
	})
	if err == nil && !hasHeader {
		return fmt.Errorf("%s: has no sequences", path)
	}
	return err
}

// appendBases appends the bases of line to sequence. It skips white space and alignment gaps.
func appendBases(sequence []Bases, line []byte) ([]Bases, error) {
	for i, code := range line {
		if bases := ParseBases(code); bases != 0 {
			sequence = append(sequence, bases)
		} else if code != ' ' && code != '\t' && code != '-' {
			return nil, fmt.Errorf("%q in column %d is not an IUPAC nucleotide code; give DNA, not protein", line[i:i+1], i+1)
		}
	}
	return sequence, nil
}
