package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

const (
	modulePath = "github.com/corank/corank"
	moduleRoot = "../.."
)

// layers lists the top-level directories. Each may import only itself and earlier ones.
var layers = []string{"internal", "format", "engine", "query", "cmd"}

// parseSources returns the non-test Go files of all layers, by slash-separated path from the module root.
func parseSources(t *testing.T) map[string]*ast.File {
	t.Helper()
	files := map[string]*ast.File{}
	for _, layer := range layers {
		err := filepath.WalkDir(filepath.Join(moduleRoot, layer), func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return err
			}
			relative := filepath.ToSlash(testutil.Must(filepath.Rel(moduleRoot, name)))
			files[relative], err = parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

// getLayer returns the layer of the file or package name. internal/LAYER holds the private
// packages of LAYER that higher layers also use.
func getLayer(name string) string {
	parts := strings.Split(name, "/")
	if parts[0] == "internal" && len(parts) > 1 && slices.Contains(layers, parts[1]) {
		return parts[1]
	}
	return parts[0]
}

func getLayerIndex(name string) int { return slices.Index(layers, getLayer(name)) }

// fileFormatImports matches the libraries and packages that encode or decode a file format.
var fileFormatImports = regexp.MustCompile(
	`/arrow/|parquet-go|excelize|/internal/format/(arrowfile|hdf5|parquetfile|tablefile)$`)

func isPublic(name string) bool {
	return !strings.HasPrefix(name, "cmd/") && !strings.Contains(name, "internal/")
}

func TestImportsFollowLayers(t *testing.T) {
	for name, file := range parseSources(t) {
		for _, spec := range file.Imports {
			imported := testutil.Must(strconv.Unquote(spec.Path.Value))
			local, isLocal := strings.CutPrefix(imported, modulePath+"/")
			if isLocal && getLayerIndex(local) > getLayerIndex(name) {
				t.Errorf("%s imports %s, which is in a higher layer", name, local)
			}
			if fileFormatImports.MatchString(imported) && getLayer(name) != "format" {
				t.Errorf("%s imports %s, which only the format layer may", name, imported)
			}
		}
	}
}

func TestLibrariesNameNoFlags(t *testing.T) {
	flagPattern := regexp.MustCompile(`(^|[ ("])--[a-z-]{2,}\b`)
	for name, file := range parseSources(t) {
		if strings.HasPrefix(name, "cmd/") {
			continue
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && flagPattern.MatchString(literal.Value) {
				t.Errorf("%s: %s names a flag; refer to the option as in package option", name, literal.Value)
			}
		}
	}
}

// listExportedNames returns the exported top-level names of file, and the exported methods of its exported types.
func listExportedNames(file *ast.File) (names []string) {
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			name := function.Name.Name
			if function.Recv != nil {
				name = strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*") + "." + name
			}
			if function.Name.IsExported() {
				names = append(names, name)
			}
			continue
		}
		for _, spec := range declaration.(*ast.GenDecl).Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name.Name)
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					names = append(names, name.Name)
				}
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !ast.IsExported(name) })
}

func TestPublicAPI(t *testing.T) {
	// Lower this limit whenever the API shrinks.
	const maxExportedNames = 350
	nameCounts := map[string]int{}
	hasPackageComment := map[string]bool{}
	total := 0
	for name, file := range parseSources(t) {
		if !isPublic(name) {
			continue
		}
		count := len(listExportedNames(file))
		nameCounts[path.Dir(name)] += count
		total += count
		if file.Doc != nil {
			hasPackageComment[path.Dir(name)] = true
		}
	}
	for _, directory := range slices.Sorted(maps.Keys(nameCounts)) {
		if !hasPackageComment[directory] {
			t.Errorf("%s has no package comment", directory)
		}
	}
	if total > maxExportedNames {
		t.Errorf("the public packages export %d names, expected at most %d: %v", total, maxExportedNames, nameCounts)
	}
}

// TestPublicSignatures checks that a caller can name the type of every parameter, and that no
// exported type borrows methods, which TestPublicAPI would not count, from a private one.
func TestPublicSignatures(t *testing.T) {
	// Package engine has an alias for each of these, and Threshold has no methods.
	aliasedTypes := []string{"resource.Limits", "resource.MemoryError", "event.Listener", "option.Error", "tom.Threshold"}
	for name, file := range parseSources(t) {
		if !isPublic(name) {
			continue
		}
		isPrivate := map[string]bool{}
		for _, spec := range file.Imports {
			imported := testutil.Must(strconv.Unquote(spec.Path.Value))
			isPrivate[path.Base(imported)] = strings.Contains(imported, "/internal/")
		}
		checkType := func(owner *ast.Ident, expression ast.Node) {
			for node := range ast.Preorder(expression) {
				selector, ok := node.(*ast.SelectorExpr)
				if ok && isPrivate[types.ExprString(selector.X)] && !slices.Contains(aliasedTypes, types.ExprString(selector)) {
					t.Errorf("%s: %s exposes the private type %s", name, owner, types.ExprString(selector))
				}
			}
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if len(listExportedNames(&ast.File{Decls: []ast.Decl{node}})) > 0 {
					checkType(node.Name, node.Type.Params)
				}
			case *ast.TypeSpec:
				if !node.Name.IsExported() {
					continue
				}
				if node.Assign.IsValid() {
					checkType(node.Name, node.Type)
				} else if structType, ok := node.Type.(*ast.StructType); ok {
					for _, field := range structType.Fields.List {
						if field.Names == nil {
							checkType(node.Name, field.Type)
						}
					}
				}
			}
		}
	}
}

func TestPublicPackagesHaveExamples(t *testing.T) {
	directories := map[string]bool{}
	for name := range parseSources(t) {
		if isPublic(name) {
			directories[path.Dir(name)] = true
		}
	}
	runnableExample := regexp.MustCompile(`(?s)\nfunc Example.*// Output:`)
	for directory := range directories {
		testPaths := testutil.Must(filepath.Glob(filepath.Join(moduleRoot, directory, "*_test.go")))
		if !slices.ContainsFunc(testPaths,
			func(name string) bool { return runnableExample.Match(testutil.Must(os.ReadFile(name))) }) {
			t.Errorf("%s has no runnable Example", directory)
		}
	}
}
