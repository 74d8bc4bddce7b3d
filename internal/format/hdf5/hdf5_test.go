package hdf5

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

const testBufferBytes = 1 << 20

func openBytes(data []byte) (*Object, error) {
	return Open(bytes.NewReader(data), int64(len(data)), testBufferBytes)
}

func readFixture() []byte { return testutil.Must(os.ReadFile("testdata/supported.h5")) }

func openDataset(data []byte, path string) (*Array, error) {
	object, err := openBytes(data)
	for name := range strings.SplitSeq(path, "/") {
		if err == nil {
			object, err = object.Member(name)
		}
	}
	if err != nil {
		return nil, err
	}
	return object.Dataset()
}

func TestReadNumbers(t *testing.T) {
	data := readFixture()
	group := testutil.Must(testutil.Must(openBytes(data)).Member("numbers"))
	names := testutil.Must(group.MemberNames())
	if len(names) != 14 {
		t.Fatalf("got the members %q, expected 14", names)
	}
	for _, name := range names {
		array := testutil.Must(openDataset(data, "numbers/"+name))
		for _, first := range []int{0, 299, 97, 315} {
			values := make([]int64, 315-first)
			if err := array.ReadNumbers(int64(first), values); err != nil {
				t.Fatal(err)
			}
			for i, value := range values {
				if expected := int64((first+i)%100 - 20); value != expected {
					t.Fatalf("%s[%d] = %d, expected %d", name, first+i, value, expected)
				}
			}
		}
		if array.ReadNumbers(315, make([]int64, 1)) == nil {
			t.Errorf("%s: a read past the end succeeded", name)
		}
	}
	for name, expected := range map[string][]float64{"mask": {1, 0, 1}, "unwritten_chunk": {7, 7, 1, 1, 7, 7}} {
		if actual := testutil.Must(testutil.Must(openDataset(data, name)).ReadAllNumbers[float64]()); !slices.Equal(actual, expected) {
			t.Errorf("%s = %v, expected %v", name, actual, expected)
		}
	}
	if actual := testutil.Must(testutil.Must(openDataset(data, "unsigned")).ReadAllNumbers[float64]())[99]; actual != 59400 {
		t.Errorf("unsigned[99] = %v, expected 59400", actual)
	}
}

func TestReadStrings(t *testing.T) {
	for _, name := range []string{"strings/fixed", "strings/größe"} {
		actual := testutil.Must(testutil.Must(openDataset(readFixture(), name)).ReadStrings())
		if expected := []string{"x", "", "gene1"}; !slices.Equal(actual, expected) {
			t.Errorf("%s = %q, expected %q", name, actual, expected)
		}
	}
}

func TestGroupWithLinksInFractalHeap(t *testing.T) {
	data := testutil.Must(os.ReadFile("testdata/dense_links.h5"))
	for _, count := range []int{9, 300} {
		var expected []string
		for index := range count {
			expected = append(expected, fmt.Sprintf("Größe %03d", index))
		}
		group := testutil.Must(testutil.Must(openBytes(data)).Member(fmt.Sprint(count)))
		if actual := testutil.Must(group.MemberNames()); !slices.Equal(actual, expected) {
			t.Errorf("got %q, expected %d names", actual, count)
		}
		array := testutil.Must(openDataset(data, fmt.Sprint(count, "/", expected[count-1])))
		if actual := testutil.Must(array.ReadAllNumbers[int64]()); !slices.Equal(actual, []int64{7}) {
			t.Errorf("got %v, expected [7]", actual)
		}
	}
}

func TestAttribute(t *testing.T) {
	root := testutil.Must(openBytes(readFixture()))
	for name, expected := range map[string][]string{"title": {"Größe"}, "columns": {"a", "", "bc"}} {
		if actual := testutil.Must(testutil.Must(root.Attribute(name)).ReadStrings()); !slices.Equal(actual, expected) {
			t.Errorf("%s = %q, expected %q", name, actual, expected)
		}
	}
	if actual := testutil.Must(testutil.Must(root.Attribute("shape")).ReadAllNumbers[float64]()); !slices.Equal(actual, []float64{35, 9}) {
		t.Errorf("shape = %v, expected [35 9]", actual)
	}
	if absent := testutil.Must(root.Attribute("absent")); absent != nil {
		t.Errorf("got %v for an absent attribute", absent)
	}
}

func checkError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, expected %q with %q", err, kind, text)
	}
}

func TestUnsupportedFeaturesAreNamed(t *testing.T) {
	_, err := openBytes(testutil.Must(os.ReadFile("testdata/latest.h5")))
	checkError(t, err, ErrUnsupported, "superblock version 3")
	_, err = openDataset(readFixture(), "compound")
	checkError(t, err, ErrUnsupported, "compound types")
}

func TestCorruptFiles(t *testing.T) {
	original := readFixture()
	_, err := openBytes(original[:len(original)-1])
	checkError(t, err, ErrCorrupt, "truncated")

	// The only chunk tree of level 1 is that of deep_tree. Its first child becomes the root.
	const headerBytes, keyBytes = 24, 24
	data := slices.Clone(original)
	root := bytes.Index(data, []byte("TREE\x01\x01"))
	binary.LittleEndian.PutUint64(data[root+headerBytes+keyBytes:], uint64(root))
	_, err = openDataset(data, "numbers/deep_tree")
	checkError(t, err, ErrCorrupt, "cycle")

	// The layout of long_chunk ends with its chunk length, 1000, and its element size, 8.
	data = bytes.Replace(original, []byte("\xe8\x03\x00\x00\x08\x00\x00\x00"), []byte("\xff\xff\xff\xff\x08\x00\x00\x00"), 1)
	_, err = openDataset(data, "numbers/long_chunk")
	checkError(t, err, ErrBufferLimit, "exceeds the buffer limit")
}

func TestStripChecksumDetectsChanges(t *testing.T) {
	// The words 0x0102 and 0x0300 have the sum 0x0402, and the sum of sums 0x0504.
	input := []byte{1, 2, 3, 0x02, 0x04, 0x04, 0x05}
	if data, err := stripChecksum(nil, input); err != nil || !bytes.Equal(data, input[:3]) {
		t.Errorf("got %v, %v", data, err)
	}
	input[1]++
	if _, err := stripChecksum(nil, input); err == nil {
		t.Error("a changed byte was accepted")
	}
}

// readEverything reads the arrays up to depth levels below object, and returns the errors.
func readEverything(object *Object, depth int) (errs []error) {
	readArray := func(array *Array, err error) {
		switch {
		case err != nil || array == nil:
		case array.Kind == String:
			_, err = array.ReadStrings()
		default:
			err = array.ReadNumbers(0, make([]float64, min(array.Len, 1000)))
		}
		errs = append(errs, err)
	}
	readArray(object.Attribute("columns"))
	if object.IsDataset() {
		readArray(object.Dataset())
	}
	names, err := object.MemberNames()
	errs = append(errs, err)
	for _, name := range names[:min(len(names), 20*depth)] {
		member, err := object.Member(name)
		errs = append(errs, err)
		if err == nil {
			errs = append(errs, readEverything(member, depth-1)...)
		}
	}
	return errs
}

// FuzzRead overwrites part of a valid file, which must give no panic and only this package's errors.
func FuzzRead(f *testing.F) {
	originals := [][]byte{readFixture(), testutil.Must(os.ReadFile("testdata/dense_links.h5"))}
	for offset := 0; offset < len(originals[0]); offset += 61 {
		f.Add(uint(offset), uint(offset), []byte{0xff, byte(offset)})
	}
	f.Fuzz(func(t *testing.T, fileIndex, offset uint, patch []byte) {
		data := slices.Clone(originals[fileIndex%uint(len(originals))])
		copy(data[offset%uint(len(data)):], patch)
		root, err := openBytes(data)
		errs := []error{err}
		if err == nil {
			errs = readEverything(root, 2)
		}
		for _, err := range errs {
			if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrUnsupported) && !errors.Is(err, ErrBufferLimit) {
				t.Error(err)
			}
		}
	})
}
