package annotation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

// fileBuilder fills a File, storing each subject, term and evidence code once.
type fileBuilder struct {
	file    *File
	options Options

	subjectIndexes  map[string]int32
	termIndexes     map[string]int32
	evidenceIndexes map[string]int32
	// binNames maps the bin codes of a MapMan file to their names. It is nil for other formats.
	binNames map[string]string

	keyBuffer  []byte
	idBuffer   []string
	termBuffer []string
}

func newFileBuilder(fileName string, options Options) *fileBuilder {
	return &fileBuilder{
		file:            &File{Name: fileName, EvidenceCodes: []string{""}},
		options:         options,
		subjectIndexes:  map[string]int32{},
		termIndexes:     map[string]int32{},
		evidenceIndexes: map[string]int32{"": 0},
	}
}

// setIDColumns sets the file's ID columns, and selects those of the options. The default is columns[0].
func (b *fileBuilder) setIDColumns(columns []genefile.Column) error {
	b.file.IDColumns = columns
	if len(b.options.IDColumns) == 0 {
		b.file.SelectedColumns = []int{0}
	}
	for _, selector := range b.options.IDColumns {
		index, err := selectColumn(columns, selector)
		if err != nil {
			return option.Errorf("{IDColumns}: %w", err)
		}
		b.file.SelectedColumns = append(b.file.SelectedColumns, index)
	}
	return nil
}

// selectColumn returns the index in columns of the one whose name or number is selector.
func selectColumn(columns []genefile.Column, selector string) (int, error) {
	index := slices.IndexFunc(columns, func(column genefile.Column) bool {
		return selector == strconv.Itoa(column.Number) || selector != "" && strings.EqualFold(selector, column.Name)
	})
	if index < 0 {
		return 0, fmt.Errorf("%q is not among the columns %s", selector, genefile.FormatColumns(columns))
	}
	return index, nil
}

// getIDFields returns the fields of row in the file's ID columns. The result is valid until the next call.
func (b *fileBuilder) getIDFields(row tablefile.Row) []string {
	b.idBuffer = b.idBuffer[:0]
	for _, column := range b.file.IDColumns {
		b.idBuffer = append(b.idBuffer, row.Field(column.Number-1))
	}
	return b.idBuffer
}

// internSubject returns the index of the subject that has idFields.
func (b *fileBuilder) internSubject(idFields ...string) int32 {
	b.keyBuffer = b.keyBuffer[:0]
	for _, field := range idFields {
		b.keyBuffer = append(b.keyBuffer, field...)
		b.keyBuffer = append(b.keyBuffer, 0)
	}
	if index, found := b.subjectIndexes[string(b.keyBuffer)]; found {
		return index
	}
	key := string(b.keyBuffer)
	index := int32(len(b.file.Subjects))
	b.subjectIndexes[key] = index
	subject := make([]string, len(idFields))
	for i, field := range idFields {
		subject[i] = key[:len(field)] // Shares the memory of the key.
		key = key[len(field)+1:]
	}
	b.file.Subjects = append(b.file.Subjects, subject)
	return index
}

// internTerm returns the index of the term id. If rows disagree on its name or
// namespace, the first in byte order is retained, whatever the order of the rows.
func (b *fileBuilder) internTerm(id, name, namespace string) int32 {
	index, found := b.termIndexes[id]
	if !found {
		index = int32(len(b.file.Terms))
		id = strings.Clone(id)
		b.termIndexes[id] = index
		b.file.Terms = append(b.file.Terms, Term{ID: id})
	}
	term := &b.file.Terms[index]
	retainMin(&term.Name, name)
	retainMin(&term.Namespace, namespace)
	return index
}

// retainMin sets *current to the lesser of itself and candidate, ignoring empty strings.
func retainMin(current *string, candidate string) {
	if candidate != "" && (*current == "" || candidate < *current) {
		*current = strings.Clone(candidate)
	}
}

// internEvidence returns the index of an evidence code or an ECO ID.
func (b *fileBuilder) internEvidence(field string) int32 {
	code := genefile.NormalizeEvidence(field)
	index, found := b.evidenceIndexes[code]
	if !found {
		index = int32(len(b.file.EvidenceCodes))
		code = strings.Clone(code)
		b.evidenceIndexes[code] = index
		b.file.EvidenceCodes = append(b.file.EvidenceCodes, code)
	}
	return index
}
