package container

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-faster/jx"
)

// The ways in which JSON can be broken. None quotes the input, which may hold a secret.
var (
	errSyntax  = errors.New("the JSON is cut off or malformed")
	errNotJSON = errors.New("this is not a JSON object")
	ErrTooDeep = fmt.Errorf("the JSON is nested deeper than the limit of %d levels", MaxDepth)
)

// jsonReader finds the records in JSON Lines, arrays, concatenated documents and the wrappers
// that services put around lists. It holds one record at a time, however large the document.
type jsonReader struct {
	window
	sink    Sink
	decoder jx.Decoder
	// measurer is the sink, if that finds the ends of records itself.
	measurer Measurer
	// trustLines lets a line that looks like one flat record pass unscanned.
	trustLines bool
	// lineEnds is the memory of Lines.ends.
	lineEnds []int
	// openLists is how many lists a fault left unclosed, whose closing brackets are still to come.
	openLists int
	// nested says that the list at the top holds another.
	nested bool
}

func readJSON(source io.Reader, line int64, sink Sink) error {
	memory := newMemory()
	r := jsonReader{window: window{source: source, memory: memory, buf: memory[:0], line: line}, sink: sink, trustLines: true}
	defer func() { r.memory.Release() }()
	return r.documents()
}

// readJSONBytes is readJSON for an input that is in memory.
func readJSONBytes(data []byte, line int64, sink Sink) error {
	r := jsonReader{window: window{buf: data, err: io.EOF, line: line}, sink: sink, trustLines: true}
	r.measurer, _ = sink.(Measurer)
	return r.documents()
}

// Split finds the records in JSON that is in memory, and scans each in full.
func Split(data []byte, line int64, sink Sink) error {
	r := jsonReader{window: window{buf: data, err: io.EOF, line: line}, sink: sink}
	return r.documents()
}

func (r *jsonReader) documents() error {
	for {
		r.marked = false
		c, err := r.peek()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return &Fault{r.line, err}
		case c == ',' || c == recordSeparator || c == dosEnd || r.openLists > 0 && (c == ']' || c == '}'):
			r.pos++
			continue
		case c == byteOrderMark[0] && bytes.HasPrefix(r.rest(), byteOrderMark): // of files joined with cat
			r.pos += len(byteOrderMark)
			continue
		case c == '{' && r.flatLines():
			continue
		}
		err = r.value(0, nil)
		if err != nil {
			err = r.recover(err)
		}
		if err != nil {
			return err
		}
	}
}

const (
	recordSeparator = 0x1e // of RFC 7464
	dosEnd          = 0x1a
)

// flatLines passes on the lines that come next, for as long as they are flat. It reports whether there was any.
func (r *jsonReader) flatLines() bool {
	if !r.trustLines || r.indent < 0 {
		return false
	}
	lines := Lines{text: r.rest(), ends: r.lineEnds[:0], first: r.line}
	start := r.pos
	for r.pos-start < windowSize && r.skipFlatLine() {
		lines.ends = append(lines.ends, r.pos-start)
	}
	r.lineEnds = lines.ends
	sink, keepsLines := r.sink.(LineSink)
	if keepsLines && r.canRenew() && r.pos-start > windowSize/2 {
		sink.Lines(lines, r.renew())
		return true
	}
	for record := range lines.All() {
		r.sink.Record(record)
	}
	return r.pos > start
}

// skipFlatLine moves past a line that is braced, has no list of records, and is followed by another such.
// That is nearly all of a log, and the parser that reads the record finds any fault in it.
func (r *jsonReader) skipFlatLine() bool {
	rest := r.rest()
	end := bytes.IndexByte(rest, '\n')
	if end < 0 || end+1 == len(rest) || rest[end+1] != '{' {
		return false
	}
	line := withoutLineEnd(rest[:end+1])
	if line[len(line)-1] != '}' || r.pos+end > r.listless() && mayWrap(line) {
		return false
	}
	r.pos += end + 1
	r.line++
	r.indent = 0
	return true
}

// mayWrap is false for a line in which every opening bracket surely follows some other key than that of a list of records.
func mayWrap(line []byte) bool {
	for {
		before, after, found := bytes.Cut(line, []byte{'['})
		if !found {
			return false
		}
		key, followsKey := bytes.CutSuffix(before, []byte(`":`))
		start := bytes.LastIndexByte(key, '"')
		if !followsKey || start < 0 || roleOf(before[start:len(before)-1]).isList() {
			return true
		}
		line = after
	}
}

// value reads a record, or a list or wrapper of records.
func (r *jsonReader) value(depth int, in *wrapper) error {
	c, err := r.peek()
	r.setMark()
	switch {
	case err != nil:
		return err
	case depth > MaxDepth:
		return ErrTooDeep
	case c == '{' && r.passMeasured(in):
		return nil
	case c == '{':
		return r.object(depth, in)
	case c != '[':
		return errNotJSON
	case in.holdsRows() || r.atPropertyList():
		_, err := r.raw()
		if err != nil {
			return err
		}
		r.emit(r.markedRecord(), in)
		return nil
	case depth == 0:
		return r.topList()
	}
	return r.list(depth, in)
}

// propertyList matches HPC Pack's [{"Name": …, "Value": …}], which is one record and not a list of them.
var propertyList = regexp.MustCompile(`(?i)^\[\s*\{\s*"(name|value)"\s*:\s*("([^"\\]|\\.)*"|[\w.]+)\s*,\s*"(name|value)"\s*:`)

func (r *jsonReader) atPropertyList() bool {
	const enough = 512
	for len(r.rest()) < enough && bytes.IndexByte(r.rest(), '}') < 0 {
		if r.fill() != nil {
			break
		}
	}
	return propertyList.Match(r.rest()[:min(enough, len(r.rest()))])
}

// passMeasured passes on the object at the mark, if the sink finds its end and can take it at once.
func (r *jsonReader) passMeasured(in *wrapper) bool {
	if r.measurer == nil || in != nil && !in.passesAtOnce() {
		return false
	}
	length := r.measurer.Measure(r.rest())
	if length == 0 {
		return false
	}
	r.advance(length)
	record := r.markedRecord()
	record.Measured = true
	r.emit(record, in)
	return true
}

// markedRecord returns the bytes since the mark.
func (r *jsonReader) markedRecord() Record {
	return Record{JSON: r.buf[r.mark:r.pos], Line: r.markLine}
}

func (r *jsonReader) emit(record Record, in *wrapper) {
	if in == nil {
		r.sink.Record(record)
	} else {
		in.add(record)
	}
}

func (r *jsonReader) list(depth int, in *wrapper) error {
	r.advance(1)
	r.openLists++
	r.nested = r.nested || depth > 0
	for {
		r.marked = false
		c, _ := r.peek()
		switch c {
		case ',':
			r.advance(1)
		case ']':
			r.advance(1)
			r.openLists--
			return nil
		default:
			if err := r.value(depth+1, in); err != nil {
				return err
			}
		}
	}
}

// object goes through the members. If one is a list of records, the object is a wrapper; else it is a record.
func (r *jsonReader) object(depth int, in *wrapper) error {
	w := wrapper{sink: r.sink, line: r.line}
	err := r.members(depth, &w)
	switch {
	case w.list != "":
		w.close(ListEnd{Paged: true, Cut: err != nil, Nested: r.nested})
	case err == nil:
		r.emit(r.markedRecord(), in)
	}
	return err
}

func (r *jsonReader) members(depth int, w *wrapper) error {
	r.advance(1)
	if r.take('}') {
		return nil
	}
	for {
		key, err := r.raw()
		if err != nil {
			return err
		}
		role := roleOf(key)
		if key[0] != '"' || !r.take(':') {
			return r.unexpected()
		}
		err = r.memberValue(role, depth, w)
		switch {
		case err != nil:
			return err
		case r.take('}'):
			return nil
		case !r.take(','):
			return r.unexpected()
		}
	}
}

// memberValue reads the records in a wrapper's list, or passes over any other value.
func (r *jsonReader) memberValue(role role, depth int, w *wrapper) error {
	c, _ := r.peek()
	if c != '[' || !role.isList() {
		value, err := r.raw()
		if err == nil && role != "" {
			w.note(role, value)
		}
		return err
	}
	if depth == 0 && w.top == nil && role.isReply() {
		w.top = r.beginList()
	}
	r.nested = r.nested || w.list != ""
	w.list = role
	err := r.list(depth, w)
	if err == nil {
		r.setMark()
	}
	return err
}

func (r *jsonReader) take(want byte) bool {
	c, _ := r.peek()
	if c == want {
		r.advance(1)
	}
	return c == want
}

func (r *jsonReader) unexpected() error {
	_, err := r.peek()
	if err != nil {
		return err
	}
	return errSyntax
}

// raw moves past one value, and returns its bytes, which last until the next read.
func (r *jsonReader) raw() ([]byte, error) {
	_, err := r.peek()
	if err != nil {
		return nil, err
	}
	for {
		r.decoder.ResetBytes(r.rest())
		value, err := r.decoder.Raw()
		mayGoOn := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || len(value) == len(r.rest()) && r.err == nil
		switch {
		case mayGoOn:
			fillErr := r.fill()
			if fillErr != nil && (err != nil || errors.Is(fillErr, errTooLong)) {
				return nil, fillErr
			}
		case err != nil && nestsTooDeep(err):
			return nil, ErrTooDeep
		case err != nil:
			return nil, errSyntax
		default:
			r.advance(len(value))
			return value, nil
		}
	}
}

// nestsTooDeep tells the decoder's own limit, which has no exported error, from a fault of syntax.
func nestsTooDeep(err error) bool { return strings.Contains(err.Error(), "depth: maximum") }
