package live

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/internal/inorder"
)

// object is a file or a blob, as it was when it was listed.
type object struct {
	// id stays the same when a file is renamed. version changes with the content.
	id, name, version string
	size              int64
	modified          time.Time
}

// shelf is a folder or a container.
type shelf interface {
	Name() string
	secrets() []string
	isDirect() bool
	list(ctx context.Context, storePath string) ([]object, error)
	// open reads an object from an offset up to its listed size. If it is gone, the error is fs.ErrNotExist.
	open(ctx context.Context, o object, from int64) (io.ReadCloser, error)
}

// scanner is the Source that lists a shelf again and again, and reads what is new in each object.
type scanner struct {
	shelf
	interval time.Duration
}

// bookmark is how far an object has been read.
type bookmark struct {
	Version string `json:"version"`
	Offset  int64  `json:"offset"`
	Lines   int64  `json:"lines"`
	// Check is a hash of the bytes just before Offset, which shows whether the object has only grown.
	Check uint64 `json:"check"`
	// ByLine says that the object is JSON Lines, which can be read on from Offset. Any other form is read again whole.
	ByLine bool `json:"by_line,omitempty"`
}

func (s *scanner) read(ctx context.Context, r *Runner, follow bool) error {
	places, err := r.places()
	if err != nil {
		return err
	}
	sc := scan{scanner: s, runner: r, follow: follow, marks: map[string]bookmark{}, unsettled: map[string]sighting{}}
	for id, place := range places {
		var mark bookmark
		_ = json.Unmarshal([]byte(place), &mark) // without one, the object is read from its start
		sc.marks[id] = mark
	}
	for {
		began := time.Now()
		objects, err := s.list(ctx, r.feed.StorePath())
		// A large shelf is listed less often, so that listing takes a tenth of the time at most.
		pause := max(s.interval, 9*time.Since(began))
		if err == nil {
			err = sc.readChanged(ctx, objects)
		}
		if err == nil && sc.unreadable == nil {
			err = r.reached(began, 0)
		}
		switch {
		case err != nil:
			return err
		case sc.unreadable == nil:
		case !follow:
			return sc.unreadable
		default:
			r.fail(sc.unreadable)
		}
		if !follow || !sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// scan is the state of one attempt at a shelf.
type scan struct {
	*scanner
	runner *Runner
	follow bool
	marks  map[string]bookmark
	// unsettled has the objects that wait to stop changing.
	unsettled map[string]sighting
	// unreadable is the first object of this pass that could not be read. It holds up no other.
	unreadable error
}

// sighting is when an object was first seen changed, and when in its present version.
type sighting struct {
	version      string
	first, since time.Time
}

// opened is an object that is ready to be read from where its new part begins.
type opened struct {
	object
	*tail
	closer io.Closer
	noted  int64
	err    error
}

func (sc *scan) readChanged(ctx context.Context, objects []object) error {
	sc.unreadable = nil
	objects = slices.DeleteFunc(objects, func(o object) bool { return o.size == 0 || sc.marks[o.id].Version == o.version })
	if len(objects) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx) // closes what was opened ahead, if reading ends early
	defer cancel()
	read := map[string]bookmark{}
	err := sc.runner.load(ctx, func(load *ingest.Load) error {
		// Opening ahead hides the time of each request.
		return inorder.Map(ctx, slices.Values(objects),
			func(o object) (opened, error) { return sc.openNew(ctx, o), nil },
			func(o opened) error {
				err := o.err
				if err == nil {
					err = sc.readPart(load, &o, read)
				}
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					sc.unreadable = cmp.Or(sc.unreadable, fmt.Errorf("%s: %w", o.name, err))
				}
				return load.Err()
			})
	})
	if err == nil {
		maps.Copy(sc.marks, read)
	}
	return err
}

func (sc *scan) openNew(ctx context.Context, o object) opened {
	mark := sc.marks[o.id]
	var noted int64
	if mark.Offset > 0 && o.size > mark.Offset {
		overlap := make([]byte, min(mark.Offset, checkBytes))
		body, err := sc.open(ctx, o, mark.Offset-int64(len(overlap)))
		if err != nil {
			return opened{object: o, err: err}
		}
		_, err = io.ReadFull(body, overlap)
		if grown := err == nil && checkOf(overlap) == mark.Check; grown && mark.ByLine {
			return opened{object: o, closer: closing(ctx, body), tail: newTail(body, mark, overlap)}
		} else if grown {
			noted = mark.Lines
		}
		body.Close()
	}
	body, err := sc.open(ctx, o, 0)
	if err != nil {
		return opened{object: o, err: err}
	}
	buffered := bufio.NewReaderSize(body, int(min(o.size, sniffBytes)))
	return opened{object: o, closer: closing(ctx, body), noted: noted, tail: newTail(buffered, bookmark{ByLine: isJSONLines(buffered)}, nil)}
}

// closing returns a Closer that the end of ctx also closes.
func closing(ctx context.Context, c io.Closer) io.Closer {
	stop := context.AfterFunc(ctx, func() { c.Close() })
	return closerFunc(func() error {
		stop()
		return c.Close()
	})
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }

func (sc *scan) readPart(load *ingest.Load, o *opened, read map[string]bookmark) error {
	defer o.closer.Close()
	if sc.follow && !o.mark.ByLine && !sc.settled(o.object) {
		return nil
	}
	part := ingest.Part{Name: o.name, Key: o.id, LinesBefore: o.mark.Lines, NotedLines: o.noted, Modified: event.TimeOf(o.modified), InFolder: true}
	part.Growing = o.mark.ByLine && (sc.follow || o.mark.Offset > 0)
	if o.mark.Offset > 0 {
		part.Salt = fmt.Sprint(o.id, o.mark.Offset, o.mark.Check)
	}
	part.Place = func() string {
		read[o.id] = o.bookmark(o.version)
		place, _ := json.Marshal(read[o.id]) // these types always marshal
		if o.leftOver() && !sc.follow {
			load.NotePartial(o.name, "its last line is not finished, and is left for next time")
		}
		return string(place)
	}
	return sc.runner.feed.ReadPart(load, part, o.tail)
}

const (
	// settleTime is how long a document must stay the same before it is taken for written. A table that is
	// cut in mid-row can still look whole, so it gets longer.
	settleTime      = time.Second
	tableSettleTime = 5 * time.Second
	// maxUnsettled is how long an object that never rests may keep its events out.
	maxUnsettled = 5 * time.Minute
)

// settled reports whether an object that can only be read whole seems to be written.
func (sc *scan) settled(o object) bool {
	wait := settleTime
	if extension := strings.ToLower(path.Ext(o.name)); extension == ".csv" || extension == ".tsv" {
		wait = tableSettleTime
	}
	seen := sc.unsettled[o.id]
	if seen.version != o.version {
		seen = sighting{o.version, cmp.Or(seen.first, time.Now()), time.Now()}
	}
	if time.Since(o.modified) < wait && time.Since(seen.since) < wait && time.Since(seen.first) < maxUnsettled {
		sc.unsettled[o.id] = seen
		return false
	}
	delete(sc.unsettled, o.id)
	return true
}
