package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"tidemark/ingest"
)

// DefaultFolderInterval is how often a folder is listed. Listing works on every file system, which notifications do not.
const DefaultFolderInterval = 500 * time.Millisecond

type folder struct {
	path string
}

// Folder returns the source that watches a folder, or one file. An interval of 0 is the default.
func Folder(path string, interval time.Duration) (Source, error) {
	absolute, err := filepath.Abs(path)
	if err == nil {
		_, err = os.Stat(path)
	}
	return &scanner{folder{absolute}, cmp.Or(interval, DefaultFolderInterval)}, err
}

func (f folder) Name() string      { return "folder " + f.path }
func (f folder) secrets() []string { return nil }

// isDirect is false, since whatever copies files into the folder may have stopped.
func (f folder) isDirect() bool { return false }

func (f folder) list(_ context.Context, storePath string) (objects []object, err error) {
	add := func(path string, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = os.Stat(path)
		}
		switch {
		case err == nil:
			objects = append(objects, object{id: fileID(info), name: path, size: info.Size(), modified: info.ModTime(), version: fmt.Sprint(info.Size(), info.ModTime().UnixNano())})
		case !errors.Is(err, fs.ErrNotExist): // opening it reports the cause, without holding up the rest
			objects = append(objects, object{id: path, name: path, size: 1, version: "unreadable"})
		}
		return nil
	}
	info, err := os.Stat(f.path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		err = ingest.WalkFiles(f.path, storePath, add)
	default:
		err = add(f.path, nil)
	}
	return objects, err
}

// fileID is the inode, which a file keeps when it is rotated.
func fileID(info fs.FileInfo) string { return fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino) }

func (f folder) open(_ context.Context, o object, from int64) (io.ReadCloser, error) {
	file, err := os.Open(o.name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if info, err := file.Stat(); err != nil || fileID(info) != o.id {
		return nil, errors.Join(fs.ErrNotExist, file.Close()) // it was rotated since the listing; the next one finds it
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, from, o.size-from), file}, nil
}
