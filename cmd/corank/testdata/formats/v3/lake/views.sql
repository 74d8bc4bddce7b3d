-- Views and macros of a corank lake, for DuckDB. Read this file in the lake's directory, or
-- first say where the lake is:  SET VARIABLE lake = 's3://bucket/lake';

CREATE OR REPLACE MACRO partition_files(dataset, network_name, pattern) AS
    coalesce(getvariable('lake'), '.') || '/' || dataset || '/network=' || network_name || '/' || pattern;

CREATE OR REPLACE MACRO network_files(network_name, pattern) AS partition_files('networks', network_name, pattern);

CREATE OR REPLACE MACRO lake_files(pattern) AS network_files('*', pattern);

CREATE OR REPLACE MACRO table_files(dataset, network_name) AS
    partition_files(dataset, network_name, dataset || '.parquet');

-- Views of all networks.

CREATE OR REPLACE VIEW edges AS
FROM read_parquet(lake_files('tier=*/part-0.parquet'), hive_types = {'network': VARCHAR, 'tier': INTEGER});

CREATE OR REPLACE VIEW genes AS
FROM read_parquet(table_files('genes', '*'), hive_types = {'network': VARCHAR});

CREATE OR REPLACE VIEW clusters AS
FROM read_parquet(table_files('clusters', '*'), hive_types = {'network': VARCHAR});

CREATE OR REPLACE VIEW provenance AS
FROM read_parquet(table_files('provenance', '*'), hive_types = {'network': VARCHAR});

-- A network is not whole if a copy of the lake was interrupted. This reads every file.
CREATE OR REPLACE VIEW exports AS
WITH found AS (
    SELECT regexp_extract(replace(filename, '\', '/'), '.*/(([^/]*)/network=([^/]*)/(.*))',
                          ['path', 'dataset', 'network', 'name']) AS file,
           sha256(content) AS digest,
           CASE WHEN filename LIKE '%_SUCCESS' THEN decode(content) END AS listing
    FROM read_blob(partition_files('*', '*', '**'))
)
SELECT file.network AS network,
       coalesce(string_agg(digest || '  ../../' || file.path || chr(10), '' ORDER BY file.name)
                    FILTER (file.name LIKE '%.parquet') = max(listing), false) AS whole
FROM found
WHERE file.dataset IN ('networks', 'genes', 'clusters', 'provenance', 'checksums')
GROUP BY ALL;

-- Macros list and open only the files of the networks that they name. Their rows are in edge
-- order, best first, whether a network's best score is its lowest or its highest.

-- The edges of one network.
CREATE OR REPLACE MACRO network_edges(network_name) AS TABLE
FROM read_parquet(network_files(network_name, 'tier=*/part-0.parquet'),
                  hive_types = {'network': VARCHAR, 'tier': INTEGER});

-- The edges of one gene, as from corank neighbors. A gene ID that the network lacks is an error.
-- An argument is substituted as text, so the columns in its scope are renamed: gene_id may then be
-- a column of another table that is called gene, gene_a or neighbor.
CREATE OR REPLACE MACRO neighbors(network_name, gene_id) AS TABLE
WITH validation AS (
    SELECT CASE WHEN bool_or(_gene = gene_id::VARCHAR) THEN true
                ELSE error(concat('the network ', network_name, ' has no gene with the ID ', gene_id)) END AS is_valid
    FROM (SELECT gene AS _gene
          FROM read_parquet(table_files('genes', network_name), hive_partitioning = false))
), incident_edges AS (
    SELECT _gene_a = gene_id::VARCHAR AS _is_a, *
    FROM (SELECT gene_a AS _gene_a, gene_b AS _gene_b, * EXCLUDE (gene_a, gene_b) FROM network_edges(network_name))
    WHERE _gene_a = gene_id::VARCHAR OR _gene_b = gene_id::VARCHAR
)
SELECT if(_is_a, _gene_a, _gene_b) AS gene,
       if(_is_a, _gene_b, _gene_a) AS neighbor,
       value,
       if(_is_a, rank_ab, rank_ba) AS rank,
       if(_is_a, rank_ba, rank_ab) AS reverse_rank,
       * EXCLUDE (_is_a, _gene_a, _gene_b, value, rank_ab, rank_ba)
FROM incident_edges
WHERE (SELECT is_valid FROM validation)
ORDER BY edge_order;

-- A cut, as from corank edges --max-rank, --min-value and --top. One past the stored edges is an error.
CREATE OR REPLACE MACRO cut(network_name, max_rank := NULL, min_value := NULL, top := NULL) AS TABLE
WITH origin AS (
    SELECT better, edges, complete_to,
           description->>'$.score.name' AS score_name,
           (description->>'$.score.absolute')::BOOLEAN AS is_absolute,
           greatest((export_cut->>'$.min_value')::FLOAT,
                    if(origin = 'build', description->>'$.cut.min_value', NULL)::FLOAT) AS stored_min_value
    FROM read_parquet(table_files('provenance', network_name), hive_partitioning = false)
), matching_edges AS NOT MATERIALIZED (
    FROM network_edges(network_name)
    WHERE (max_rank IS NULL OR score <= max_rank::FLOAT)
      AND (min_value IS NULL OR value >= min_value::FLOAT OR value <= -min_value::FLOAT)
      AND (top IS NULL OR min_value IS NOT NULL OR edge_order <= top::BIGINT)
      AND if((SELECT is_absolute FROM origin), abs(value), value) >= coalesce(min_value::FLOAT, '-inf'::FLOAT)
), validation AS MATERIALIZED (
    SELECT CASE
        WHEN max_rank IS NOT NULL AND better = 'higher'
            THEN error(concat('max_rank needs a network ranked by HRR or MR; cut ', network_name, ' by min_value or top'))
        WHEN score_name <> 'value' AND min_value::FLOAT < stored_min_value
            THEN error(concat('the cut goes past the stored edges: ', network_name, ' holds values from ', stored_min_value))
        -- The stored edges are the best ones, so a cut that ends among them is complete.
        WHEN top::BIGINT = (SELECT count(*) FROM (FROM matching_edges LIMIT coalesce(top, 0))) THEN true
        WHEN complete_to IS NOT NULL AND CASE
                WHEN max_rank IS NOT NULL
                    THEN if(score_name = 'hrr', floor(max_rank::FLOAT), max_rank::FLOAT) > complete_to
                WHEN min_value IS NOT NULL AND score_name = 'value' THEN min_value::FLOAT < complete_to
                ELSE top::BIGINT > edges END
            THEN error(concat('the cut goes past the stored edges: ', network_name, ' holds ', edges,
                              ', complete to score ', complete_to))
        ELSE true END AS is_valid
    FROM origin
)
FROM matching_edges
WHERE (SELECT is_valid FROM validation)
ORDER BY edge_order
LIMIT top;

-- The pairs that are edges of both networks, in the edge order of the first.
CREATE OR REPLACE MACRO shared_edges(network_a, network_b) AS TABLE
SELECT gene_a, gene_b, a.value AS value_a, b.value AS value_b, a.score AS score_a, b.score AS score_b,
       a.edge_order AS edge_order_a, b.edge_order AS edge_order_b
FROM network_edges(network_a) AS a JOIN network_edges(network_b) AS b USING (gene_a, gene_b)
ORDER BY a.edge_order;
