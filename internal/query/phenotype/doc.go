// Package phenotype tests where genes lie in a network.
//
//   - [Analyze] tests the clusters and vicinities of the genes with a phenotype.
//   - [LinkTerms] links terms that are enriched in the same parts of a network.
//
// The conventions are those of package enrich.
package phenotype
