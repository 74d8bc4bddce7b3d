// Package sorted has set operations on ascending lists of distinct indexes.
package sorted

import "slices"

// Contains reports whether list has index.
func Contains(list []int32, index int32) bool {
	_, found := slices.BinarySearch(list, index)
	return found
}

// FindFirstCommon returns the smallest index that is in both a and b.
func FindFirstCommon(a, b []int32) (index int32, found bool) {
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] < b[j]:
			i++
		case a[i] > b[j]:
			j++
		default:
			return a[i], true
		}
	}
	return 0, false
}

// Transpose returns the ascending row indexes of each column of a sparse
// matrix. getRow returns the column indexes of a row, and is called twice for each.
func Transpose(rowCount, columnCount int, getRow func(row int) []int32) [][]int32 {
	columnLengths := make([]int32, columnCount)
	entryCount := 0
	for row := range rowCount {
		for _, column := range getRow(row) {
			columnLengths[column]++
			entryCount++
		}
	}
	columns := make([][]int32, columnCount)
	buffer := make([]int32, entryCount)
	for column, length := range columnLengths {
		columns[column] = buffer[:0:length]
		buffer = buffer[length:]
	}
	for row := range rowCount {
		for _, column := range getRow(row) {
			columns[column] = append(columns[column], int32(row))
		}
	}
	return columns
}

// ListAllGenes returns the indexes 0 to geneCount-1.
func ListAllGenes(geneCount int) []int32 {
	geneIndexes := make([]int32, geneCount)
	for gene := range geneIndexes {
		geneIndexes[gene] = int32(gene)
	}
	return geneIndexes
}
