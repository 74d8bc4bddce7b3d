package table

import (
	"fmt"
	"io"

	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/parquet-go/parquet-go/format"
)

// maxParquetColumns is the maximum column count of a Parquet table. parquet-go cannot read one that
// is much wider.
const maxParquetColumns = 65000

// parquetEncoder writes each batch as a row group.
type parquetEncoder struct {
	out   io.Writer
	file  *parquetfile.Writer
	group parquetfile.Group
}

func (e *parquetEncoder) writeBatch(batch Batch) (err error) {
	if e.file == nil {
		if len(batch) > maxParquetColumns {
			return fmt.Errorf("%d columns are too many for Parquet, which takes %d; write .arrow or .tsv", len(batch), maxParquetColumns)
		}
		fields := make([]parquetfile.Field, len(batch))
		isUsed := map[string]bool{}
		for i, column := range batch {
			if isUsed[column.Name] {
				return fmt.Errorf("two columns are named %q, which Parquet does not allow; write .arrow or .tsv", column.Name)
			}
			fields[i] = column.Values.toParquetField(column.Name)
			isUsed[column.Name] = true
		}
		if e.file, err = parquetfile.NewStandaloneWriter(e.out, fields); err != nil {
			return err
		}
	}
	if batch.RowCount() == 0 {
		return nil
	}
	e.group.Reset(batch.RowCount())
	for _, column := range batch {
		column.Values.addToGroup(&e.group)
	}
	return e.file.Write(&e.group)
}

func (e *parquetEncoder) finish() error {
	_, err := e.file.Finish()
	return err
}

func (Texts) toParquetField(name string) parquetfile.Field {
	return parquetfile.Field{Name: name, Type: format.ByteArray}
}

func (Coded) toParquetField(name string) parquetfile.Field { return Texts{}.toParquetField(name) }

func (Numbers[T]) toParquetField(name string) parquetfile.Field {
	return parquetfile.Field{Name: name, Type: parquetfile.TypeOf[T]()}
}

func (t Texts) addToGroup(group *parquetfile.Group)      { group.AddTexts(t) }
func (c Coded) addToGroup(group *parquetfile.Group)      { group.AddCoded(c.Codes, c.Texts) }
func (n Numbers[T]) addToGroup(group *parquetfile.Group) { group.AddNumbers(n) }
