// Package acceptance tests ingest, the log and the projections together, through real SQLite files.
package acceptance
