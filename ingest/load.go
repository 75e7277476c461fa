package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest/adapter"
	"tidemark/ingest/container"
)

// Summary says what a load did.
type Summary struct {
	Accepted   int64 `json:"accepted"`
	Duplicates int64 `json:"duplicates"`
	Skipped    int64 `json:"skipped"`
	Rejected   int64 `json:"rejected"`
	Import     int64 `json:"import"`
	Position   int64 `json:"position"`
	// PassedOver counts the files of a folder that hold no data, such as a README.
	PassedOver int64 `json:"passed_over,omitempty"`
	// Partial and Rejections explain the first few cases.
	Partial    []Notice `json:"partial,omitempty"`
	Rejections []Notice `json:"rejections,omitempty"`
	// Warnings say that an option disagrees with the input. They fail nothing.
	Warnings []Notice `json:"warnings,omitempty"`
	// Unrecognised counts the inputs in which nothing was recognised. Each is also a rejection.
	Unrecognised int64 `json:"-"`
}

// Add takes in the summary of a later load of the same import.
func (s *Summary) Add(later Summary) {
	s.Accepted, s.Duplicates, s.Skipped = s.Accepted+later.Accepted, s.Duplicates+later.Duplicates, s.Skipped+later.Skipped
	s.Rejected, s.PassedOver, s.Unrecognised = s.Rejected+later.Rejected, s.PassedOver+later.PassedOver, s.Unrecognised+later.Unrecognised
	s.Import, s.Position = cmp.Or(later.Import, s.Import), max(s.Position, later.Position)
	s.Partial = appendNotices(s.Partial, later.Partial)
	s.Rejections = appendNotices(s.Rejections, later.Rejections)
	if s.Warnings == nil {
		s.Warnings = later.Warnings
	}
}

func appendNotices(notices, more []Notice) []Notice {
	return append(notices, more[:min(len(more), maxNotices-len(notices))]...)
}

// Notice is a remark on a place in the input.
type Notice struct {
	Source string `json:"source"`
	Line   int64  `json:"line,omitempty"`
	Cause  string `json:"cause"`
}

func (n Notice) String() string {
	if n.Line == 0 {
		return n.Source + ": " + n.Cause
	}
	return fmt.Sprintf("%s:%d: %s", n.Source, n.Line, n.Cause)
}

const (
	// maxNotices bounds each list of a Summary.
	maxNotices = 100
	// maxExplained is how many rejections of one input the log explains. It counts all.
	maxExplained = 1000
)

// ErrTooLarge reports an input beyond Load.MaxBytes.
var ErrTooLarge = container.ErrTooLarge

// Load is one import. Its Read methods are for one goroutine, and Finish must follow them.
type Load struct {
	// MaxBytes, if not 0, bounds each input before and after decompression. Past it, reading fails with ErrTooLarge.
	MaxBytes int64

	pipeline *Pipeline
	ctx      context.Context //nolint:containedctx // a Load is one operation, and lives no longer
	stop     context.CancelCauseFunc
	options  Options
	given    adapter.Given
	// only has the accounts that are wanted, or nil for all.
	only  []string
	entry *eventstore.ImportWriter
	// feed is nil unless the load is one pass of a live source. Then pages is the feed's.
	feed  *Feed
	pages *pages

	// lastQueued is closed once every piece cut so far is queued for the log.
	lastQueued     chan struct{}
	unacknowledged sync.WaitGroup
	bytesRead      atomic.Int64

	mu      sync.Mutex
	summary Summary
	err     error
}

// Begin starts a load. When ctx ends, reading stops, and what was read is still stored.
func (p *Pipeline) Begin(ctx context.Context, origin string, options Options) (*Load, error) {
	return p.resume(ctx, &eventstore.ImportWriter{Origin: origin, Options: options.String(), Cancel: ctx.Done()}, options)
}

// resume starts a load that adds to an import.
func (p *Pipeline) resume(ctx context.Context, entry *eventstore.ImportWriter, options Options) (*Load, error) {
	given, err := options.given()
	if err != nil {
		return nil, err
	}
	l := &Load{pipeline: p, options: options, given: given, only: options.only(), entry: entry, lastQueued: make(chan struct{})}
	l.pages = &pages{open: map[event.Subject]*openList{}}
	l.ctx, l.stop = context.WithCancelCause(ctx)
	close(l.lastQueued)
	return l, nil
}

// ReadPath reads a file, or every file under a folder in the order of their names.
func (l *Load) ReadPath(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return l.readFile(path, false)
	}
	return WalkFiles(path, l.pipeline.store.Path(), func(file string, err error) error {
		if err == nil {
			err = l.readFile(file, true)
		}
		// One unreadable file must not keep the rest of the folder out.
		if failure := (*fs.PathError)(nil); errors.As(err, &failure) && l.ctx.Err() == nil {
			s := l.newSource(input{Part: Part{Name: file}})
			s.Reject(0, failure.Err.Error())
			s.close(ending{})
			return nil
		}
		return err
	})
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
		hidden := path != root && strings.HasPrefix(d.Name(), ".")
		switch name := d.Name(); {
		case d.IsDir() && hidden:
			return filepath.SkipDir
		case d.IsDir() || hidden || name == storeName || strings.HasPrefix(name, storeName+"-"):
			return nil
		case !d.Type().IsRegular():
			if info, err := os.Stat(path); err != nil {
				return visit(path, err)
			} else if !info.Mode().IsRegular() {
				return nil
			}
		}
		return visit(path, nil)
	})
}

func (l *Load) readFile(path string, inFolder bool) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// Closing a second descriptor of the store would drop SQLite's locks on it.
	if store, err := os.Stat(l.pipeline.store.Path()); err == nil && os.SameFile(info, store) {
		return &fs.PathError{Op: "read", Path: path, Err: errors.New("it is the store itself")}
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if !info.Mode().IsRegular() {
		return l.ReadStream(path, file)
	}
	return l.read(input{Part: Part{Name: path, Modified: event.TimeOf(info.ModTime()), InFolder: inFolder}}, file)
}

// ReadStream reads a pipe or a request's body. Records are stored as they come, and
// polls date from their arrival unless the options give a time.
func (l *Load) ReadStream(name string, stream io.Reader) error {
	return l.read(input{Part: Part{Name: name}, blocks: true, stream: true}, stream)
}

// ReadUpload reads a file that arrives as a stream. As with any file, no time is assumed for it.
func (l *Load) ReadUpload(name string, stream io.Reader) error {
	return l.read(input{Part: Part{Name: name}, blocks: true}, stream)
}

// NotePartial adds to the summary that an input is not all there.
func (l *Load) NotePartial(source, cause string) { l.noteNotices(Notice{Source: source, Cause: cause}) }

func (l *Load) noteNotices(partial ...Notice) {
	l.update(func(s *Summary) { s.Partial = appendNotices(s.Partial, partial) })
}

// checkAccount warns of the first reply that is of another account than the option names.
func (l *Load) checkAccount(reply *adapter.Reply, source string, line int64) {
	if !reply.Contradicts(l.given.Account) {
		return
	}
	l.update(func(s *Summary) {
		if s.Warnings == nil {
			const cause = "--account %q disagrees with the input, which is of %.300q; the input's own account is used"
			s.Warnings = []Notice{{Source: source, Line: line, Cause: fmt.Sprintf(cause, l.options.Account, reply.Account)}}
		}
	})
}

// Err returns why the load has stopped, if it has: its context has ended, or the store has failed.
func (l *Load) Err() error { return context.Cause(l.ctx) }

// Progress returns the bytes read and the summary so far. Any goroutine may call it.
func (l *Load) Progress() (bytesRead int64, sofar Summary) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bytesRead.Load(), l.summary
}

// Finish returns once all that was read is on disk or has failed. Even with an error,
// the summary's accepted events are stored.
func (l *Load) Finish() (Summary, error) {
	<-l.lastQueued
	l.pipeline.store.Flush()
	l.unacknowledged.Wait()
	l.stop(nil)
	if l.feed == nil {
		l.noteNotices(l.pages.unfinished()...)
	}
	if l.summary.Import == 0 && l.err == nil {
		view, err := l.pipeline.store.Present(nil)
		if err != nil {
			return l.summary, err
		}
		l.summary.Position = view.Position()
	}
	return l.summary, l.err
}

// wants applies the option only_account. A short name matches a full scope of that name, either way round.
func (l *Load) wants(subject *event.Subject) bool {
	if l.only == nil {
		return true
	}
	short := event.ShortAccount(subject.System, subject.Account)
	return slices.ContainsFunc(l.only, func(account string) bool {
		if strings.Contains(account, "/") && strings.Contains(subject.Account, "/") {
			return account == subject.Account || account == event.ScopeOf(subject.System, subject.Account)
		}
		matched, _ := path.Match(event.ShortAccount(subject.System, account), short)
		return matched
	})
}

// fail keeps the store's first error, and stops the reading.
func (l *Load) fail(err error) {
	l.update(func(*Summary) {
		if l.err == nil {
			l.err = err
		}
	})
	l.stop(err)
}

func (l *Load) update(change func(*Summary)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.summary)
}

func (l *Load) addStored(stored eventstore.Stored) {
	l.pipeline.Totals.Accepted.Add(stored.Accepted)
	l.pipeline.Totals.Duplicates.Add(stored.Duplicates)
	l.update(func(s *Summary) {
		s.Accepted, s.Duplicates = s.Accepted+stored.Accepted, s.Duplicates+stored.Duplicates
		s.Import, s.Position = stored.Import, max(s.Position, stored.Position)
	})
}

// append queues a batch for the log, and counts what it did not take.
func (l *Load) append(batch *eventstore.Batch) *eventstore.Receipt {
	l.pipeline.Totals.Skipped.Add(batch.Skipped)
	l.pipeline.Totals.Rejected.Add(batch.Rejected)
	l.update(func(s *Summary) {
		s.Skipped, s.Rejected = s.Skipped+batch.Skipped, s.Rejected+batch.Rejected
		for _, r := range batch.Rejections[:min(len(batch.Rejections), maxNotices-len(s.Rejections))] {
			s.Rejections = append(s.Rejections, Notice{batch.Source, r.Line, r.Cause})
		}
	})
	return l.pipeline.store.Append(l.entry, batch)
}
