package container

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

var (
	byteOrderMark = []byte("\ufeff")
	gzipMagic     = []byte{0x1f, 0x8b}
	zstdMagic     = []byte{0x28, 0xb5, 0x2f, 0xfd}
	avroMagic     = []byte("Obj\x01")
)

// headSize is how much of a text is searched for the start of its data.
const headSize = 128 << 10

// strayNULs is how many NUL bytes a text may have at its start, from the padding of a few cells.
const strayNULs = 4

// maxLayers bounds compression inside compression.
const maxLayers = 3

// headPool spares each of many small inputs a large allocation.
var headPool = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, headSize) }}

// Config says how to read one input.
type Config struct {
	// Line is the number of its first line.
	Line int64
	// IsColumn tells a table's header from the titles above it.
	IsColumn func(name string) bool
	// OpenColumns says that users name columns of their own, so that one known name beside any other makes a header.
	OpenColumns bool
	// MaxBytes, if not 0, bounds the input before and after decompression. Past it, the error is ErrTooLarge.
	MaxBytes int64
}

// ErrTooLarge reports input beyond Config.MaxBytes.
var ErrTooLarge = errors.New("the input is too large")

// Read gives sink the records of an input. Any error is a Fault or an UnknownError.
func Read(input io.Reader, config Config, sink Sink) error {
	d := detector{Config: config, raw: meter{reader: input}, sink: sink}
	d.raw.check = func() error { return d.checkSize(d.raw.bytes) }
	return d.read(&d.raw, 0)
}

// ReadBytes is Read for an input that is in memory. It lets a sink that is a Measurer measure plain JSON.
func ReadBytes(input []byte, config Config, sink Sink) error {
	fits := config.MaxBytes == 0 || int64(len(input)) <= config.MaxBytes
	if fits && jsonStart.Match(input[:min(len(input), headSize)]) {
		return readJSONBytes(input, config.Line, sink)
	}
	return Read(bytes.NewReader(input), config, sink)
}

type detector struct {
	Config
	raw  meter
	sink Sink
}

func (d *detector) checkSize(bytes int64) error {
	switch {
	case d.MaxBytes > 0 && bytes > d.MaxBytes:
		return ErrTooLarge
	case bytes > freeExpansion && bytes > maxExpansion*d.raw.bytes:
		return errExpansion
	}
	return nil
}

// meter counts what passes through a reader, and fails once check does.
type meter struct {
	reader io.Reader
	bytes  int64
	last   byte
	check  func() error
}

func (m *meter) Read(p []byte) (int, error) {
	if m.check != nil {
		if err := m.check(); err != nil {
			return 0, err
		}
	}
	n, err := m.reader.Read(p)
	m.bytes += int64(n)
	if n > 0 {
		m.last = p[n-1]
	}
	return n, err
}

// limited returns a meter that fails when a record outgrows MaxRecord, and the function to call at the end of each.
func limited(reader io.Reader) (m *meter, recordEnded func()) {
	var start int64
	m = &meter{reader: reader}
	m.check = func() error {
		if m.bytes-start > MaxRecord {
			return errTooLong
		}
		return nil
	}
	return m, func() { start = m.bytes }
}

func (d *detector) read(input io.Reader, layer int) error {
	in := headPool.Get().(*bufio.Reader)
	in.Reset(input)
	defer func() {
		in.Reset(nil)
		headPool.Put(in)
	}()

	// A stream's first record must not wait for a second, so only what has come is looked at.
	first, _ := in.Peek(1)
	if bytes.ContainsAny(first, "{") {
		return readJSON(in, d.Line, d.sink)
	}
	magic, err := in.Peek(len(zstdMagic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return &Fault{d.Line, err}
	case layer > maxLayers:
		return &Fault{d.Line, fmt.Errorf("it is compressed more often than the limit of %d times", maxLayers)}
	case bytes.HasPrefix(magic, gzipMagic):
		inflated, err := gzip.NewReader(in)
		if err != nil {
			return &Fault{d.Line, errBadCompression}
		}
		return d.readExpanded(inflated, layer)
	case bytes.Equal(magic, zstdMagic):
		inflated, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(256<<20))
		if err != nil {
			return &Fault{d.Line, err}
		}
		defer inflated.Close()
		return d.readExpanded(inflated, layer)
	case bytes.Equal(magic, avroMagic):
		return readAvro(in, d.sink)
	case len(magic) > 0 && magic[0] >= byteOrderMark[0] && layer < maxLayers:
		return d.readText(bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), headSize))
	}
	return d.readText(in)
}

var errBadCompression = errors.New("the compressed data is cut off or damaged")

// expanded replaces a decompressor's own errors with errBadCompression.
type expanded struct{ io.Reader }

func (e expanded) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if err != nil && err != io.EOF && !errors.Is(err, errExpansion) && !errors.Is(err, ErrTooLarge) {
		err = errBadCompression
	}
	return n, err
}

var errExpansion = fmt.Errorf("the compressed data expands more than the limit of %d times", maxExpansion)

func (d *detector) readExpanded(inflated io.Reader, layer int) error {
	out := &meter{reader: expanded{inflated}}
	out.check = func() error { return d.checkSize(out.bytes) }
	return d.read(out, layer+1)
}

var (
	jsonStart = regexp.MustCompile(`^[\s\x1e]*(\{|\[\s*([\[{\]]|$))`)
	jsonLine  = regexp.MustCompile(`(?m)^\s?(\{\s*"|\[\s*\{)`)
	yamlStart = regexp.MustCompile(`^(\s*(#.*|%YAML.*)\r?\n)*\s*(---|- |["']?[\w.@$]+["']?:(\s|$))`)
)

func (d *detector) readText(in *bufio.Reader) error {
	arrived, _ := in.Peek(max(1, in.Buffered()))
	if jsonStart.Match(arrived) {
		return readJSON(in, d.Line, d.sink)
	}
	head, err := in.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) && len(head) == 0 {
		return &Fault{d.Line, err}
	}
	var text io.Reader = in
	if !bytes.Contains(head, []byte("\n")) && bytes.Contains(head, []byte("\r")) {
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n")) // as Excel for Mac saves CSV
		text = transform.NewReader(in, runes.Map(returnToNewline))
	}
	trimmed := bytes.TrimSpace(head)
	switch {
	case len(trimmed) == 0 && errors.Is(err, io.EOF):
		return &UnknownError{Nothing}
	case len(trimmed) == 0 || jsonStart.Match(head):
		return readJSON(text, d.Line, d.sink)
	case bytes.Count(head[:min(len(head), 1024)], []byte{0}) > strayNULs:
		return &UnknownError{describeBinary(head)}
	case trimmed[0] == '<':
		return readXML(text, d.Line, d.sink)
	}
	header, isTable := d.findHeader(head)
	json := jsonLine.FindIndex(head)
	switch {
	case json != nil && (!isTable || json[0] < header.offset):
		return readJSON(text, d.Line, d.sink) // after a warning, or the tail of a record
	case isTable:
		return readCSV(text, header, d.Line, d.sink)
	case yamlStart.Match(head):
		return readYAML(text, d.Line, d.sink)
	case len(head) == headSize && !bytes.Contains(head, []byte("\n")):
		return readJSON(text, d.Line, d.sink) // the tail of a long record, or a line past the limit
	}
	return &UnknownError{describeText(head)}
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}
