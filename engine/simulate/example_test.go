package simulate_test

import (
	"fmt"
	"log"

	"github.com/corank/corank/engine/simulate"
)

func ExampleStudy_Matrix() {
	study := simulate.Study{Genes: 100, Samples: 3, Modules: 2, Seed: 1}
	reader, err := study.Matrix(0)
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()
	fmt.Println(reader.Samples, study.Module(0), study.Module(40), study.Module(99))
	// Output: [S001 S002 S003] 1 2 0
}
