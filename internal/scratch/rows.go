package scratch

import (
	"context"
	"unsafe"

	"github.com/corank/corank/internal/disk"
)

// Rows is an array of equally long rows, either all in memory or all in a
// temporary file. Different rows may be used concurrently.
type Rows[T any] struct {
	width  int
	memory []T
	file   *disk.File
}

// RowsInMemory views memory as rows of width values.
func RowsInMemory[T any](memory []T, width int) *Rows[T] {
	return &Rows[T]{width: width, memory: memory}
}

// RowsOnDisk makes rows of width values in a temporary file in dir.
func RowsOnDisk[T any](ctx context.Context, dir string, width int) (*Rows[T], error) {
	file, err := disk.CreateTemp(ctx, dir)
	if err != nil {
		return nil, fileError(err)
	}
	return &Rows[T]{width: width, file: file}, nil
}

// Width returns the number of values in a row.
func (r *Rows[T]) Width() int { return r.width }

// Resident reports whether the rows are in memory.
func (r *Rows[T]) Resident() bool { return r.file == nil }

// Get returns the first n values of row. The result aliases the row if it is resident, and is
// otherwise read into buffer.
func (r *Rows[T]) Get(row, n int, buffer []T) ([]T, error) { return r.GetAt(row, 0, n, buffer) }

// GetAt is Get, starting at column.
func (r *Rows[T]) GetAt(row, column, n int, buffer []T) ([]T, error) {
	if r.Resident() {
		return r.memory[row*r.width+column:][:n:n], nil
	}
	_, err := r.file.ReadAt(Cast[byte](buffer[:n]), r.offset(row, column))
	return buffer[:n], fileError(err)
}

// Reserve is Get without the read, for values that the caller overwrites and then passes to Put.
func (r *Rows[T]) Reserve(row, n int, buffer []T) []T {
	if r.Resident() {
		return r.memory[row*r.width:][:n:n]
	}
	return buffer[:n]
}

// Put stores values from the start of a row on.
func (r *Rows[T]) Put(row int, values []T) error { return r.PutAt(row, 0, values) }

// PutAt is Put, starting at column.
func (r *Rows[T]) PutAt(row, column int, values []T) error {
	if r.Resident() {
		if stored := r.memory[row*r.width+column:]; len(values) > 0 && &stored[0] != &values[0] {
			copy(stored, values)
		}
		return nil
	}
	_, err := r.file.WriteAt(Cast[byte](values), r.offset(row, column))
	return fileError(err)
}

// Release lets the system reclaim the memory of the resident rows [from, to), whose values are then undefined.
func (r *Rows[T]) Release(from, to int) {
	const hugePageBytes = 2 << 20
	region := Cast[byte](r.memory[from*r.width : max(from, to)*r.width])
	start := int(-uintptr(unsafe.Pointer(unsafe.SliceData(region))) % hugePageBytes)
	if length := (len(region) - start) / hugePageBytes * hugePageBytes; length > 0 {
		releasePages(region[start:][:length])
	}
}

func (r *Rows[T]) offset(row, column int) int64 {
	return (int64(row)*int64(r.width) + int64(column)) * int64(sizeOf[T]())
}

// Close removes the temporary file, if there is one.
func (r *Rows[T]) Close() {
	if r != nil && r.file != nil {
		r.file.Close()
	}
}
