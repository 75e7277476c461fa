package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const stdinName = "-"

// openInput opens a file, or standard input.
func (a *app) openInput(path string) (io.ReadCloser, error) {
	if path == stdinName {
		return io.NopCloser(a.stdin), nil
	}
	return os.Open(path)
}

// readText reads a small file, also as Windows saves it, without the space around it.
func readText(path string) (string, error) {
	text, err := readLines(path)
	return strings.TrimSpace(text), err
}

// readLines is readText for a file in which the space at its start matters.
func readLines(path string) (string, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	saved, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return strings.ReplaceAll(string(saved), "\r\n", "\n"), err
}

// writeNew writes a line to a file that must not exist yet.
func writeNew(path, line string, mode os.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Sync(), file.Close())
}

// refuseStore keeps a command from writing over the store or the files beside it.
func (a *app) refuseStore(path string) error {
	if path == "" {
		return nil
	}
	target := realPath(path)
	store := realPath(a.storePath())
	for _, suffix := range []string{"", "-wal", "-shm", "-lock", "-journal"} {
		if target == store+suffix || sameFile(path, store+suffix) {
			return usagef("%s is the store, or one of its files: choose another name", path)
		}
	}
	return nil
}

// realPath resolves links as far as the path exists.
func realPath(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		resolved, err = filepath.EvalSymlinks(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	if err != nil {
		resolved = path
	}
	absolute, _ := filepath.Abs(resolved)
	return absolute
}

func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}
