package cli

import (
	"runtime"
	"strings"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/version"
	"github.com/spf13/cobra"
)

func init() { register(exportGroup, (*app).versionCommand) }

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the program's version, and the newest formats that it reads",
		Args:  requireArgs(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			var f propertyTable
			f.add("corank", version.Get())
			f.add("matrix_format", matrixspec.FormatVersion)
			f.add("network_format", netfile.FormatVersion)
			f.add("platform", runtime.GOOS+"/"+runtime.GOARCH)
			var kernelNames []string
			for _, set := range kernel.Available() {
				kernelNames = append(kernelNames, set.Name)
			}
			f.add("kernels", strings.Join(kernelNames, " "))
			f.add("go", runtime.Version())
			return (&output{app: a}).writeTable(command.Context(), nil, f.table())
		},
	}
}
