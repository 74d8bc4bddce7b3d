// Package lake stores several networks as four Hive-partitioned Parquet datasets, each with one schema.
//
//	LAKE/views.sql
//	LAKE/networks/network=NAME/tier=001/part-0.parquet     eight tiers of edges
//	LAKE/genes/network=NAME/genes.parquet
//	LAKE/clusters/network=NAME/clusters.parquet
//	LAKE/provenance/network=NAME/provenance.parquet
//	LAKE/checksums/network=NAME/_SUCCESS                   the SHA-256 digests of the network's other files
//	LAKE/.pending/journal-NAME                             the journal of an unfinished replacement
//
// Given a directory, polars and DuckDB also read the names that start with a dot or an underscore. So a
// dataset's directory holds nothing but its own files, even during an export, and a disk.Transaction
// replaces a network in all five directories at once.
//
// Versions 1 and 2 had all of a network's files in LAKE/networks/network=NAME: the three tables as
// _genes.parquet (1) or _tables/genes.parquet (2) and so on, and _SUCCESS. In version 1 each edge file
// also had the columns of its own network. Upgrade converts both.
package lake
