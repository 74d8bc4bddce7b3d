// Corank builds and queries gene co-expression networks.
package main

import (
	"context"
	"os"

	"github.com/corank/corank/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(context.Background())) }
