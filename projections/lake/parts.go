package lake

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
	"tidemark/projections/output"
	"tidemark/projections/tables"
)

// undated is the part for rows with no time. A table with no rows has an empty file there, so that
// readers find its columns. Hive's own name for null would leave pyarrow no type for the month.
const undated = "none"

// monthNamer returns a function that names the month of a time. Rows come in runs of one month, so it remembers the last.
func monthNamer() func(event.Time) string {
	var first, end event.Time
	var name string
	return func(t event.Time) string {
		if t == 0 {
			return undated
		}
		if t < first || t >= end {
			year, month, _ := t.UTC().Date()
			start := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
			first, end, name = event.TimeOf(start), event.TimeOf(start.AddDate(0, 1, 0)), start.Format("2006-01")
		}
		return name
	}
}

// ask cuts sizes at months, so that each month has every pool that existed in it.
func (e *export) ask(t exported, omitRecords bool) (*tables.Answer, error) {
	return t.Answer(e.ctx, &tables.Request{View: e.view, CutAtMonths: true, OmitRecords: omitRecords})
}

// tally sums up the rows of one file, whatever batches they come in.
type tally struct {
	rows int64
	hash uint64
}

// add leaves out an event's record, which its position and recorded_at stand for. So
// finding what has changed needs no record to be decompressed.
func (t *tally) add(record arrow.Record) {
	hashes := make([]uint64, record.NumRows())
	for i, column := range record.Columns() {
		if record.ColumnName(i) == "record" {
			continue
		}
		value := valueHasher(column)
		for row := range hashes {
			if hashes[row] = mix(hashes[row], 1); column.IsValid(row) {
				hashes[row] = mix(hashes[row], value(row))
			}
		}
	}
	for _, hash := range hashes {
		t.rows, t.hash = t.rows+1, mix(t.hash, hash)
	}
}

// mix is one round of xxHash64.
func mix(hash, value uint64) uint64 {
	return bits.RotateLeft64(hash+value*0xc2b2ae3d27d4eb4f, 31) * 0x9e3779b185ebca87
}

func valueHasher(column arrow.Array) func(row int) uint64 {
	switch values := column.(type) {
	case *array.Int64:
		return func(row int) uint64 { return uint64(values.Value(row)) }
	case *array.Timestamp:
		return func(row int) uint64 { return uint64(values.Value(row)) }
	}
	return func(row int) uint64 { return xxh3.HashString(column.ValueStr(row)) }
}

func (t *tally) file() file { return file{Rows: t.rows, Digest: fmt.Sprintf("%016x", t.hash)} }

// digests says what each of a table's files should hold.
func (e *export) digests(t exported) (map[string]file, error) {
	answer, err := e.ask(t, true)
	if err != nil {
		return nil, err
	}
	tallies := map[string]tally{}
	err = answer.Split(e.ctx, t.timeColumn, monthNamer(), func(part string, record arrow.Record) error {
		sofar := tallies[part]
		sofar.add(record)
		tallies[part] = sofar
		return nil
	})
	if len(tallies) == 0 {
		tallies[undated] = tally{}
	}
	files := map[string]file{}
	for part, t := range tallies {
		files[part] = t.file()
	}
	return files, err
}

// draft is a file that is being written.
type draft struct {
	tally
	out    *os.File
	writer *output.Writer
}

// maxDrafts bounds the files that are open at once, each with a row group in memory. More take another pass.
const maxDrafts = 36

// writeDrafts writes the wanted parts of a table, or all if wanted is nil, and returns them by their paths.
func (e *export) writeDrafts(t exported, wanted []string) (map[string]file, error) {
	written := map[string]file{}
	for more := true; more; {
		answer, err := e.ask(t, false)
		if err != nil {
			return nil, err
		}
		// admitted says of each part that has come up whether this pass writes it.
		admitted, drafts, monthOf := map[string]bool{}, map[string]*draft{}, monthNamer()
		open := func(part string) (err error) {
			d := &draft{}
			if d.out, err = os.Create(e.draftOf(filepath.Join(e.dir, e.pathOf(t, part)))); err == nil {
				drafts[part] = d
				d.writer, err = output.Parquet.NewWriter(d.out, answer.Rows)
			}
			return err
		}
		count := 0
		more = false
		err = answer.Split(e.ctx, t.timeColumn,
			func(at event.Time) string {
				part := monthOf(at)
				admit, met := admitted[part]
				if !met {
					due := written[e.pathOf(t, part)].Digest == "" && (wanted == nil || slices.Contains(wanted, part))
					if admit = due && count < maxDrafts; admit {
						count++
					}
					admitted[part], more = admit, more || due && !admit
				}
				if !admit {
					return ""
				}
				return part
			},
			func(part string, record arrow.Record) error {
				if drafts[part] == nil {
					if err := open(part); err != nil {
						return err
					}
				}
				drafts[part].add(record)
				return drafts[part].writer.Write(record)
			})
		if err == nil && len(admitted) == 0 {
			err = open(undated)
		}
		for part, d := range drafts {
			if err == nil {
				written[e.pathOf(t, part)], err = d.finish()
			}
			err = errors.Join(err, d.out.Close())
		}
		if err != nil {
			return nil, err
		}
	}
	return written, nil
}

func (d *draft) finish() (file, error) {
	if err := errors.Join(d.writer.Close(), d.out.Sync()); err != nil {
		return file{}, err
	}
	f := d.file()
	info, err := d.out.Stat()
	if err == nil {
		f.Bytes = info.Size()
	}
	return f, err
}
