package ingest

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/inorder"
)

// listedFile is a file that a load is to read.
type listedFile struct {
	Part
	listing Listing
	// open is nil unless the file is on another machine.
	open func() (io.ReadCloser, error)
	// unchanged is set if it is the first of some files that need not be read. The others are then not listed.
	unchanged *unchangedRun

	// parsed and end are set once it has been parsed as one piece. size is then its length.
	parsed *parser
	end    ending
	size   int
}

// ReadPath reads files, and every file under a folder in the order of their names.
// Small files are read and parsed in parallel. A large one is read in its turn, and its pieces are parsed in parallel.
func (l *Load) ReadPath(paths ...string) error {
	err := inorder.Map(l.ctx, inGroups(l.findUnchanged(l.listFiles(paths))), l.parseSmallFiles, l.queueFiles)
	if err != nil {
		return cmp.Or(l.Err(), err)
	}
	return nil
}

// ReadListed is ReadPath for files on another machine. It calls open with rising indexes, for those that it needs.
func (l *Load) ReadListed(listings []Listing, open func(index int) (io.ReadCloser, error)) error {
	files := func(yield func(*listedFile) bool) {
		for i, listing := range listings {
			f := l.newListedFile(listing)
			f.open = func() (io.ReadCloser, error) { return open(i) }
			if !yield(f) {
				return
			}
		}
	}
	for f := range l.findUnchanged(files) {
		err := l.queueFiles([]*listedFile{f})
		if err != nil {
			return cmp.Or(l.Err(), err)
		}
	}
	return nil
}

func (l *Load) listFiles(paths []string) iter.Seq[*listedFile] {
	store := eventstore.FilesOf(l.pipeline.store.Path())
	return func(yield func(*listedFile) bool) {
		for listing := range ListFiles(paths, store) {
			if !yield(l.newListedFile(listing)) {
				return
			}
		}
	}
}

func (l *Load) newListedFile(listing Listing) *listedFile {
	f := &listedFile{Part: Part{Name: listing.Name, InFolder: listing.InFolder, stamp: l.stampOf(&listing)}, listing: listing}
	if listing.Fault == "" {
		f.Modified = event.TimeOf(listing.Modified)
	}
	return f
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
			group = nil
			size = 0
		}
		if len(group) > 0 {
			yield(group)
		}
	}
}

// likelySize guesses the length of the file's content once it is decompressed.
func (f *listedFile) likelySize() int64 {
	const usualExpansion = 20
	if f.unchanged != nil {
		return 0
	}
	switch filepath.Ext(f.Name) {
	case ".gz", ".zst":
		return usualExpansion * f.listing.Size
	}
	return f.listing.Size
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
		if f.unchanged != nil {
			err := l.queueUnchanged(f.unchanged)
			if err != nil {
				return err
			}
			continue
		}
		err := l.readFile(f)
		failure, isOfFile := errors.AsType[*fs.PathError](err)
		switch {
		case isOfFile && f.InFolder && l.Err() == nil:
			// One unreadable file must not keep the rest of the folder out.
			c := l.newCutter(input{Part: Part{Name: f.Name, InFolder: true}})
			c.Reject(0, failure.Err.Error())
			c.close(ending{})
		case err != nil:
			return err
		}
	}
	return l.failure()
}

func (l *Load) readFile(f *listedFile) error {
	if f.listing.Fault != "" {
		return &fs.PathError{Op: "read", Path: f.Name, Err: errors.New(f.listing.Fault)}
	}
	if !f.listing.HasContent() {
		l.newCutter(input{Part: f.Part}).close(ending{whole: true, found: NotAFile})
		return nil
	}
	file, err := f.content()
	if err != nil {
		return err
	}
	defer file.Close()
	if !f.listing.Regular {
		return l.ReadStream(f.Name, file)
	}
	return l.read(input{Part: f.Part}, file)
}

func (f *listedFile) content() (io.ReadCloser, error) {
	if f.open != nil {
		return f.open()
	}
	return os.Open(f.Name)
}
