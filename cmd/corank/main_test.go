package main

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the expected files in the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"corank": main, "faulty-corank": faultyMain})
}

// TestScripts runs testdata/script. In addition to the standard commands, scripts have
//
//	exits STATUS PROGRAM ARG...   run a program, which must end with that status
//	files NAME...                 the directory holds these, and nothing else
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			formats, err := filepath.Abs("testdata/formats")
			env.Setenv("FORMATS", formats)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				status := 0
				if failure, ok := ts.Exec(args[1], args[2:]...).(interface{ ExitCode() int }); ok {
					status = failure.ExitCode()
				}
				if strconv.Itoa(status) != args[0] {
					ts.Fatalf("exit status %d, expected %s", status, args[0])
				}
			},
			"files": func(ts *testscript.TestScript, _ bool, expected []string) {
				entries, err := os.ReadDir(ts.MkAbs("."))
				ts.Check(err)
				var actual []string
				for _, entry := range entries {
					if entry.Name() != ".tmp" {
						actual = append(actual, entry.Name())
					}
				}
				if strings.Join(actual, " ") != strings.Join(expected, " ") {
					ts.Fatalf("the directory holds %v", actual)
				}
			},
		},
	})
}
