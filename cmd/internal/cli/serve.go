package cli

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/corank/corank/cmd/internal/browse"
	"github.com/corank/corank/cmd/internal/web"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/genelist"
	"github.com/corank/corank/internal/query/levels"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
)

func init() { register(queryGroup, (*app).serveCommand) }

const serveHelp = `Explore a network in a web browser. The address goes to standard output, and
Ctrl-C stops the server. The page needs no connection to the internet.

It opens on the clusters and their links, each cluster named by its most enriched
term. A cluster shows its genes, terms and heat map; a gene shows its neighbours,
terms, predicted terms and expression; an edge shows a scatter plot. Search for
genes or terms, set the threshold, paste guide genes to get their subgraph and
ranked candidates, and save any view as PNG, SVG, TSV or GraphML.

The server only reads, and only this computer can reach it unless --listen says
otherwise. It has no password.`

// serveJob holds the flags of the serve command.
type serveJob struct {
	*app
	annotation                               *annotationLoader
	labeller                                 *labelFlags
	expression                               *expressionFlags
	clustersPath, phenotypesPath, matrixPath string
	address, groupColumn                     string
	links                                    []browse.Link
	allowedHosts                             []string
}

func (a *app) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve NET",
		Short: "Explore a network in a web browser",
		Long:  serveHelp,
		Example: `  corank serve leaf.net
  corank serve leaf.net --clusters modules.tsv --annotation go.gaf --ontology go-basic.obo \
      --labels names.tsv --phenotypes mutants.tsv --matrix counts.tsv.gz --samples sheet.csv \
      --link 'TAIR=https://www.arabidopsis.org/locus?name={gene}'`,
		Args: requireArgs(1, 1),
	}
	j := &serveJob{app: a, annotation: a.addAnnotationFlags(command, termSelection{minSize: 2}), labeller: addLabelsFlag(command)}
	j.expression = &expressionFlags{out: &output{app: a}, openMatrix: a.addMatrixFlags(command)}
	j.expression.recipeFlags = a.addRecipeFlags(command, "normalize",
		"show --matrix after these `STEPS` of 'corank normalize' (default: cpm for raw counts, and otherwise none)")
	openView := a.addViewFlags(command)
	flags := command.Flags()
	flags.Lookup("labels").Usage = "name and describe genes by the other columns of this `FILE` of genes"
	flags.StringVar(&j.clustersPath, "clusters", "", "read a `FILE` of gene and cluster (default: find clusters)")
	flags.StringVar(&j.phenotypesPath, "phenotypes", "", "colour genes by this `FILE` of gene and phenotype, or list of genes")
	flags.StringVar(&j.matrixPath, "matrix", "", "show each gene's expression in this `MATRIX`")
	flags.Lookup("samples").Usage = "group the samples of --matrix by the columns of this sample sheet `FILE`"
	flags.StringVar(&j.groupColumn, "group", "", "start with the groups of this `COLUMN` of --samples, such as tissue")
	flags.Var(parsedFlag{"[NAME=]URL", func(text string) error {
		link, err := browse.ParseLink(text)
		j.links = append(j.links, link)
		return err
	}}, "link", "link each gene to this URL with {gene} or {symbol}, or each term to one with {term}; may be repeated")
	flags.StringVar(&j.address, "listen", "127.0.0.1:8642", "listen at this `HOST:PORT`; port 0 selects a free one")
	flags.StringSliceVar(&j.allowedHosts, "allow-host", nil, "also answer to these host `NAMES`, such as the machine's or a proxy's")
	markInputs(command, "clusters", "phenotypes", "matrix")

	command.RunE = func(command *cobra.Command, args []string) error {
		host, _, err := net.SplitHostPort(j.address)
		if err != nil {
			return asUsageError(errors.New("--listen needs a host and a port, such as 127.0.0.1:8642"))
		}
		view, err := openView(args[0])
		if err != nil {
			return err
		}
		defer view.Close()
		listener, err := new(net.ListenConfig).Listen(command.Context(), "tcp", j.address)
		if err != nil {
			return fmt.Errorf("%w; choose another with --listen, such as 127.0.0.1:0", err)
		}
		defer func() { _ = listener.Close() }()
		if host != "" {
			j.allowedHosts = append(j.allowedHosts, host)
		}
		return j.serve(command.Context(), listener, view)
	}
	return command
}

// serve answers requests on listener until ctx is canceled, which is not an error.
func (j *serveJob) serve(ctx context.Context, listener net.Listener, view *query.View) error {
	options, err := j.readOptions(ctx, view)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	var expression *levels.Expression
	var profiles *browse.Profiles
	matrixLoaded := make(chan struct{})
	if j.matrixPath != "" {
		// The matrix and the browser each have half of the memory limit.
		j.limits = j.limits.WithDefaults("")
		j.limits.Memory /= 2
		options.Limits = j.limits
		options.WaitForProfiles = func(ctx context.Context) (*browse.Profiles, error) {
			select {
			case <-matrixLoaded:
				return profiles, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	browser, err := browse.New(groupCtx, view, options)
	if err != nil {
		return err
	}
	if j.matrixPath != "" {
		input, err := j.expression.openInput(groupCtx, j.matrixPath, nil, true)
		if err != nil {
			return err
		}
		// The first page does not wait for a large matrix.
		group.Go(func() (err error) {
			expression, err = levels.Load(groupCtx, view, input.Matrix, preprocess.Recipe(input.Engine.Normalize),
				preprocess.Options{Limits: j.limits, Listener: j.listener()})
			if err != nil {
				return err
			}
			profiles, err = browse.NewProfiles(expression, input.Samples, j.groupColumn)
			if err == nil {
				close(matrixLoaded)
			}
			return err
		})
	}
	j.printAddress(listener)
	group.Go(func() error { return web.Serve(groupCtx, listener, browser, j.allowedHosts) })
	err = group.Wait()
	if expression != nil {
		expression.Close()
	}
	if ctx.Err() != nil {
		return nil // Ctrl-C is how a server ends.
	}
	return err
}

func (j *serveJob) printAddress(listener net.Listener) {
	address := *listener.Addr().(*net.TCPAddr)
	if !web.IsLoopback(listener) {
		j.status.log("anyone who can reach " + address.String() + " can read this network, with no password")
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	j.status.log("open this address in a browser, and press Ctrl-C to stop:")
	fmt.Printf("http://%s/\n", &address)
}

// readOptions reads the optional input files.
func (j *serveJob) readOptions(ctx context.Context, view *query.View) (o browse.Options, err error) {
	o = browse.Options{
		Namespace: j.annotation.namespace, MinTermSize: j.annotation.minSize, MaxTermSize: j.annotation.maxSize,
		Links: j.links, Seed: j.seed, Limits: j.limits, Listener: j.listener(),
	}
	if j.matrixPath == "" && (j.expression.Steps != nil || j.expression.samplesPath != "" || j.groupColumn != "") {
		return o, asUsageError(errors.New("--normalize, --samples and --group have no effect without --matrix"))
	}
	if !j.annotation.isSet() && j.annotation.source.Ontology != "" {
		return o, asUsageError(errors.New("--ontology has no effect without --annotation"))
	}
	// The annotation may supply the symbols by which the other files name genes.
	if j.annotation.isSet() {
		j.annotation.visitReport = func(report *geneset.Report) { o.ListAnnotationRows = report.ListRows }
		o.Annotation, err = j.annotation.loadAllForView(ctx, view)
		if err != nil {
			return o, err
		}
	}
	j.labeller.includesDescriptions = true
	if err := j.labeller.labelView(ctx, view); err != nil {
		return o, err
	}
	readers := []struct {
		path string
		read func() error
	}{
		{j.clustersPath, func() (err error) {
			o.Clusters, err = clustering.Load(
				ctx,
				j.clustersPath,
				clustering.LoadOptions{GeneIDs: view.Genes, Labels: view.Labels, Source: view.Path, Listener: j.listener()},
			)
			return err
		}},
		{j.phenotypesPath, func() (err error) {
			o.Phenotypes, err = genelist.ReadPhenotypes(ctx, j.phenotypesPath)
			return err
		}},
	}
	err = parallel.For(ctx, j.limits.Threads, len(readers), func(_, i int) error {
		if readers[i].path == "" {
			return nil
		}
		return readers[i].read()
	})
	o.Labels = j.labeller.labels
	return o, err
}
