package ingest

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/internal/inorder"
)

// listedFile is a file that a load is to read.
type listedFile struct {
	Part
	info fs.FileInfo
	// err says why it cannot be read.
	err error

	// parsed and end are set once it has been parsed as one piece. size is then its length.
	parsed *parser
	end    ending
	size   int
}

// ReadPath reads files, and every file under a folder in the order of their names.
// Small files are read and parsed in parallel. A large one is read in its turn, and its pieces are parsed in parallel.
func (l *Load) ReadPath(paths ...string) error {
	err := inorder.Map(l.ctx, inGroups(l.listFiles(paths)), l.parseSmallFiles, l.queueFiles)
	if err != nil {
		return cmp.Or(l.Err(), err)
	}
	return nil
}

func (l *Load) listFiles(paths []string) iter.Seq[*listedFile] {
	storePath := l.pipeline.store.Path()
	store, _ := os.Stat(storePath) // if it is gone, it is none of the files
	describe := func(path string, inFolder bool) *listedFile {
		f := &listedFile{Part: Part{Name: path, InFolder: inFolder}}
		f.info, f.err = os.Stat(path)
		switch {
		case f.err != nil:
		case os.SameFile(f.info, store):
			// Closing a second descriptor of the store would drop SQLite's locks on it.
			f.err = &fs.PathError{Op: "read", Path: path, Err: errors.New("it is the store itself")}
		default:
			f.Modified = event.TimeOf(f.info.ModTime())
		}
		return f
	}
	return func(yield func(*listedFile) bool) {
		goOn := true
		for _, path := range paths {
			named := describe(path, false)
			if named.err != nil || !named.info.IsDir() {
				goOn = yield(named)
			} else {
				_ = WalkFiles(path, storePath, func(path string, err error) error { // the only error is SkipAll
					f := describe(path, true)
					f.err = cmp.Or(err, f.err)
					goOn = yield(f)
					if !goOn {
						return filepath.SkipAll
					}
					return nil
				})
			}
			if !goOn {
				return
			}
		}
	}
}

// WalkFiles visits the regular files under a folder, but for hidden ones and those of the store.
func WalkFiles(folder, store string, visit func(path string, err error) error) error {
	storeName := filepath.Base(store)
	// The trailing separator makes the walk follow a root that is a link.
	root := filepath.Clean(folder) + string(filepath.Separator)
	return filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return visit(path, err)
		}
		name := d.Name()
		hidden := path != root && strings.HasPrefix(name, ".")
		switch {
		case d.IsDir() && hidden:
			return filepath.SkipDir
		case d.IsDir() || hidden || name == storeName || strings.HasPrefix(name, storeName+"-"):
			return nil
		case d.Type().IsRegular():
			return visit(path, nil)
		}
		target, err := os.Stat(path)
		if err == nil && !target.Mode().IsRegular() {
			return nil
		}
		return visit(path, err)
	})
}

// inGroups puts together files of about one piece in all, so that handing them to another goroutine costs little beside parsing them.
func inGroups(files iter.Seq[*listedFile]) iter.Seq[[]*listedFile] {
	const maxFiles = 64
	return func(yield func([]*listedFile) bool) {
		var group []*listedFile
		var size int64
		for f := range files {
			group = append(group, f)
			size += f.likelySize()
			if size < pieceBytes && len(group) < maxFiles {
				continue
			}
			if !yield(group) {
				return
			}
			group, size = nil, 0
		}
		if len(group) > 0 {
			yield(group)
		}
	}
}

// likelySize guesses the length of the file's content once it is decompressed.
func (f *listedFile) likelySize() int64 {
	const usualExpansion = 20
	if f.err != nil {
		return 0
	}
	switch filepath.Ext(f.Name) {
	case ".gz", ".zst":
		return usualExpansion * f.info.Size()
	}
	return f.info.Size()
}

// queueFiles hands a group to the log, and reads those of its files that are not parsed yet.
func (l *Load) queueFiles(group []*listedFile) error {
	for _, f := range group {
		if f.parsed != nil {
			l.bytesRead.Add(int64(f.size))
			<-l.lastQueued
			l.queue(f.parsed, &f.end)
			continue
		}
		err := l.readFile(f)
		failure, isOfFile := errors.AsType[*fs.PathError](err)
		switch {
		case isOfFile && f.InFolder && l.Err() == nil:
			// One unreadable file must not keep the rest of the folder out.
			c := l.newCutter(input{Part: Part{Name: f.Name}})
			c.Reject(0, failure.Err.Error())
			c.close(ending{})
		case err != nil:
			return err
		}
	}
	return l.failure()
}

func (l *Load) readFile(f *listedFile) error {
	if f.err != nil {
		return f.err
	}
	file, err := os.Open(f.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	if !f.info.Mode().IsRegular() {
		return l.ReadStream(f.Name, file)
	}
	return l.read(input{Part: f.Part}, file)
}
