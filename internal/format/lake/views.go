package lake

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/internal/disk"
)

//go:embed views.sql
var viewsSQL string

// publishViews atomically writes views to target.
func publishViews(ctx context.Context, target disk.Target, views string) error {
	return disk.Publish(ctx, target, func(out io.Writer) error {
		_, err := io.WriteString(out, views)
		return err
	})
}

// editViews atomically replaces the views of the directory lake with the result of edit, if that differs.
func editViews(ctx context.Context, lake string, edit func(views string) string) error {
	path := filepath.Join(lake, viewsFile)
	views, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if edited := edit(string(views)); edited != string(views) {
		return publishViews(ctx, disk.Target{Path: path, Force: true}, edited)
	}
	return nil
}

// oldFilesMacro matches the end of the macro that forms every path in the views of versions 1 and 2.
var oldFilesMacro = regexp.MustCompile(`/networks(/network=(\*|' \|\| network_name \|\| ')/' \|\| pattern)`)

// formatGeneralPattern returns the SQL literal that matches the file of table below a partition of any version.
func formatGeneralPattern(table string) string { return "'**/*" + table + parquetSuffix + "'" }

// generalizeViews returns views of version 1 or 2 with paths that match the files of every version.
// It retains a user's edits, and does not change any other views.
func generalizeViews(views string) string {
	views = oldFilesMacro.ReplaceAllString(views, `/' || if(pattern LIKE 'tier=%', 'networks', '*') || '$1`)
	views = strings.ReplaceAll(views, "LIKE '%.parquet') = any_value(listing)",
		`LIKE '%.parquet') = regexp_replace(max(listing), '\.\./\.\./[^/]*/[^/]*/', '', 'g')`)
	for _, table := range tableNames {
		pattern := formatGeneralPattern(table)
		for _, prefix := range oldTablePrefixes {
			views = strings.ReplaceAll(views, "'"+prefix+table+parquetSuffix+"'", pattern)
		}
		for _, options := range []string{"), hive_partitioning = true, ", "), "} {
			views = strings.ReplaceAll(views, pattern+options+"hive_types", pattern+options+"union_by_name = true, hive_types")
		}
	}
	return views
}

// uneditedViewsDigests are the SHA-256 digests of the views that corank wrote for versions 1 and 2, after generalizeViews.
var uneditedViewsDigests = []string{
	"931ab54adc3e9137bcb7648dfe8e760c4938935fe55b548f3f9339ea384cd8a2",
	"ce268c1b6ca5e1607e40a44ab26c793fd322e86ad1b19202b12f8f12e164f766",
	"d961b7ddb5b33a4c68f0e089654e503655bcb9c2fe23428981bfa440531fd0a1",
}

// finalizeViews returns what replaces the result of generalizeViews once every network is current: the current
// views or, if a user has edited them, those with the exact file names.
func finalizeViews(views string) string {
	if slices.Contains(uneditedViewsDigests, fmt.Sprintf("%x", sha256.Sum256([]byte(views)))) {
		return viewsSQL
	}
	for _, table := range tableNames {
		views = strings.ReplaceAll(views, formatGeneralPattern(table), "'"+table+parquetSuffix+"'")
	}
	return views
}
