-- Views of a corank lake, for DuckDB. Read this file in the lake's directory, or
-- first say where the lake is:  SET VARIABLE lake = 's3://bucket/lake';

CREATE OR REPLACE MACRO lake_files(pattern) AS
    coalesce(getvariable('lake'), '.') || '/networks/network=*/' || pattern;

CREATE OR REPLACE VIEW edges AS
FROM read_parquet(lake_files('tier=*/*.parquet'), hive_partitioning = true, union_by_name = true,
                  hive_types = {'network': VARCHAR, 'tier': INTEGER});

CREATE OR REPLACE VIEW genes AS
FROM read_parquet(lake_files('_genes.parquet'), hive_partitioning = true, hive_types = {'network': VARCHAR});

CREATE OR REPLACE VIEW clusters AS
FROM read_parquet(lake_files('_clusters.parquet'), hive_partitioning = true, hive_types = {'network': VARCHAR});

CREATE OR REPLACE VIEW provenance AS
FROM read_parquet(lake_files('_provenance.parquet'), hive_partitioning = true, union_by_name = true,
                  hive_types = {'network': VARCHAR});

-- A network is not whole if a copy of the lake was interrupted. This reads every file.
CREATE OR REPLACE VIEW exports AS
WITH found AS (
    SELECT regexp_extract(replace(filename, '\', '/'), '.*/network=([^/]*)/(.*)', ['network', 'name']) AS file,
           sha256(content) AS digest,
           CASE WHEN filename LIKE '%_SUCCESS' THEN decode(content) END AS listing
    FROM read_blob(lake_files('**'))
)
SELECT file.network AS network,
       coalesce(string_agg(digest || '  ' || file.name || chr(10), '' ORDER BY file.name)
                    FILTER (file.name LIKE '%.parquet') = any_value(listing), false) AS whole
FROM found
GROUP BY ALL;
