//go:build !cgo

package sqlite

// SQLite is C. Without cgo its driver is a stub, so the build stops here and says why.
const _ int = "Tidemark needs cgo for SQLite: install a C compiler and set CGO_ENABLED=1"
