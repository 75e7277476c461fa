package main

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// namesIn lists a folder in order.
func namesIn(path string) []string {
	dir := must(os.Open(path))
	defer dir.Close()
	return slices.Sorted(slices.Values(must(dir.Readdirnames(0))))
}

// remove deletes all whose path begins with the prefix, such as a database with the files beside it, and lets the disk settle.
func remove(prefix string) {
	for _, file := range must(filepath.Glob(prefix + "*")) {
		check(os.RemoveAll(file))
	}
	syscall.Sync()
}

// sizeOf returns the bytes of a file, or of all files under a folder.
func sizeOf(path string) int64 {
	var size int64
	check(filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	}))
	return size
}

// storeSize counts a database with the files beside it.
func storeSize(path string) int64 {
	var size int64
	for _, file := range must(filepath.Glob(path + "*")) {
		size += sizeOf(file)
	}
	return size
}

// cached reads a file, so that the next reader finds it in memory. Making a large input pushes files out of it, itself too.
func cached(path string) string {
	file := must(os.Open(path))
	must(io.Copy(io.Discard, file))
	check(file.Close())
	return path
}
