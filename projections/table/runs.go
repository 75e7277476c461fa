package table

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/klauspost/compress/s2"

	"tidemark/internal/scratch"
)

// runFile is a temporary file of sorted runs. Each is a compressed Arrow stream, with the rows' origins in a last column.
type runFile struct {
	fields []Field
	order  Order
	// file is nil before the first run, and ends has the offset after each.
	file *os.File
	ends []int64
	// err is why merged ended early.
	err error
}

// A merge holds a batch and a compressed block of each run, so both are small.
const (
	runBatchBytes = 128 << 10
	runBlockBytes = 32 << 10
)

func (f *runFile) isEmpty() bool { return f.file == nil }

func (f *runFile) close() {
	if f.file != nil {
		_ = f.file.Close() // nothing in it is needed any more
	}
}

// write adds a run of sorted rows.
func (f *runFile) write(rows []heldRow) (err error) {
	if f.file == nil {
		f.file, err = scratch.File()
		if err != nil {
			return err
		}
	}
	copier := newCopier(f.fields, Totals("origin", "", func(r *heldRow) int64 { return r.key.origin }))
	compressor := s2.NewWriter(f.file, s2.WriterBlockSize(runBlockBytes), s2.WriterConcurrency(1))
	stream := ipc.NewWriter(compressor, ipc.WithSchema(copier.schema))
	err = copier.emitBatches(slices.Values(rows), runBatchBytes, func(record arrow.Record) error {
		defer record.Release()
		return stream.Write(record)
	})
	if err := cmp.Or(err, stream.Close(), compressor.Close()); err != nil {
		return err
	}
	end, err := f.file.Seek(0, io.SeekCurrent)
	f.ends = append(f.ends, end)
	return err
}

// runReader is at one row of a run.
type runReader struct {
	stream *ipc.Reader
	heldRow
}

// merged yields the rows of all runs in order. If it fails, it sets err.
func (f *runFile) merged(yield func(heldRow) bool) {
	var queue []*runReader // the least row is last
	advance := func(r *runReader) {
		if f.readRow(r) {
			i, _ := slices.BinarySearchFunc(queue, r, func(a, b *runReader) int { return f.order.compare(&b.key, &a.key) })
			queue = slices.Insert(queue, i, r)
		}
	}
	var start int64
	for _, end := range f.ends {
		stream, err := ipc.NewReader(s2.NewReader(io.NewSectionReader(f.file, start, end-start), s2.ReaderMaxBlockSize(runBlockBytes)))
		if err != nil {
			f.err = err
			return
		}
		advance(&runReader{stream: stream})
		start = end
	}
	for len(queue) > 0 && f.err == nil {
		least := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		if !yield(least.heldRow) {
			return
		}
		advance(least)
	}
}

// readRow moves a reader to its next row, and returns false if there is none.
func (f *runFile) readRow(r *runReader) bool {
	record := r.record
	row := r.row + 1
	if record == nil || row == int(record.NumRows()) {
		if !r.stream.Next() {
			f.err = cmp.Or(f.err, r.stream.Err())
			return false
		}
		record = r.stream.Record()
		row = 0
		record.Retain() // its rows are used after the stream has moved on
	}
	origins := record.Column(len(f.fields)).(*array.Int64)
	r.heldRow = newHeldRow(f.fields, f.order, record, row, origins.Value(row))
	return true
}
