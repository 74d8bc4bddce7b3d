package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/corank/corank/engine"
)

func ExampleJoin() {
	ctx := context.Background()
	directory, err := os.MkdirTemp("", "corank")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(directory)
	paths := []string{filepath.Join(directory, "leaf.csv"), filepath.Join(directory, "root.csv")}
	for i, text := range []string{
		"gene,s1,s2,s3,s4\na,1,2,3,4\nb,2,4,6,8\nc,4,1,3,2\n",
		"gene,t1,t2,t3\na,0.1,0.5,0.3\nb,0.2,0.9,0.4\nc,0.7,0.1,0.2\n",
	} {
		if err := os.WriteFile(paths[i], []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}

	options := engine.JoinOptions{StudyWeights: []string{"leaf=3", "root=1"}}
	reader, err := engine.Join(ctx, paths, options)
	if err != nil {
		log.Fatal(err)
	}
	manifest, err := engine.BuildFrom(ctx, reader, filepath.Join(directory, "joint.net"), options.Options)
	if err != nil {
		log.Fatal(err)
	}
	for _, study := range manifest.Input.Joint.Studies {
		fmt.Println(study.Name, study.SampleCount, study.Weight)
	}
	// Unordered output:
	// leaf 4 0.75
	// root 3 0.25
}
