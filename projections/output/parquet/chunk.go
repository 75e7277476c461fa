package parquet

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/compress"
	"github.com/apache/arrow/go/v15/parquet/file"
	"github.com/apache/arrow/go/v15/parquet/metadata"
	"github.com/klauspost/compress/s2"

	"tidemark/internal/offset"
)

// chunk is one column of a row group. Each batch adds a page.
type chunk struct {
	pages []file.DataPage
	// size is that of the pages as they are held.
	size int
	dictionary
	// indexed says that some pages use the dictionary, and plain that some do not. Those must come last.
	indexed, plain bool

	nulls    int64
	integers bounds[int64]
	texts    bounds[string]
}

// bounds are the least and the greatest value so far.
type bounds[V int64 | string] struct {
	least, greatest V
	known           bool
}

func (b *bounds[V]) add(least, greatest V) {
	if !b.known {
		*b = bounds[V]{least: least, greatest: greatest, known: true}
	}
	b.least = min(b.least, least)
	b.greatest = max(b.greatest, greatest)
}

// add makes a page of a column, in the memory of p.
func (c *chunk) add(column arrow.Array, p *page) {
	p.begin(column)
	c.nulls += int64(p.count - p.present)
	switch values := column.(type) {
	case *array.Int64, *array.Timestamp:
		c.addIntegers(presentWords(values, p), p)
	case *array.String:
		c.addTexts(values, p)
	case *array.List:
		p.appendWords(presentWords(values.ListValues(), p))
	case *array.Boolean:
		p.appendBooleans(values)
	default:
		p.appendWords(presentWords(values, p))
	}

	encoding := parquet.Encodings.Plain
	if p.indexed {
		encoding = parquet.Encodings.RLEDict
	}
	p.compressed = s2.EncodeSnappy(p.compressed[:cap(p.compressed)], p.body)
	held := memory.NewBufferBytes(slices.Clone(p.compressed))
	levels := parquet.Encodings.RLE
	c.pages = append(c.pages, file.NewDataPageV1(held, int32(p.count), encoding, levels, levels, int32(len(p.body))))
	c.size += held.Len()
	c.indexed = c.indexed || p.indexed
	c.plain = c.plain || !p.indexed
}

func (c *chunk) addIntegers(values []int64, p *page) {
	if len(values) == 0 {
		c.addNoValues(p)
		return
	}
	least := slices.Min(values)
	greatest := slices.Max(values)
	c.integers.add(least, greatest)
	if c.plain || least < 0 || greatest >= smallIntegers {
		p.appendWords(values)
		return
	}
	p.indexes = c.indexIntegers(p.indexes[:0], values)
	p.appendIndexes(c.entries)
}

// addNoValues keeps a page of nulls from ending the use of a dictionary.
func (c *chunk) addNoValues(p *page) {
	p.indexes = p.indexes[:0]
	if c.indexed && !c.plain {
		p.appendIndexes(c.entries)
	}
}

func (c *chunk) addTexts(texts *array.String, p *page) {
	if p.present == 0 {
		c.addNoValues(p)
		return
	}
	if !c.plain {
		var fits bool
		p.indexes, fits = c.indexTexts(p.indexes[:0], texts)
		if fits {
			p.appendIndexes(c.entries)
			return
		}
	}
	var seen bounds[string]
	for row := range texts.Len() {
		if texts.IsValid(row) {
			text := texts.Value(row)
			p.body = appendText(p.body, text)
			seen.add(text, text)
		}
	}
	c.texts.add(strings.Clone(seen.least), strings.Clone(seen.greatest))
}

func (c *chunk) statistics() (s metadata.EncodedStatistics) {
	for text := range c.ofText {
		c.texts.add(text, text)
	}
	// Longer bounds would make the footer large, and help no reader.
	const longest = 4096
	s.SetNullCount(c.nulls)
	switch {
	case c.integers.known:
		s.SetMin(binary.LittleEndian.AppendUint64(nil, uint64(c.integers.least))).Signed = true
		s.SetMax(binary.LittleEndian.AppendUint64(nil, uint64(c.integers.greatest)))
	case c.texts.known && max(len(c.texts.least), len(c.texts.greatest)) <= longest:
		s.SetMin([]byte(c.texts.least)).SetMax([]byte(c.texts.greatest))
	}
	return s
}

// writeTo writes the chunk, describes it in meta, and returns its size before compression.
func (c *chunk) writeTo(out *offset.Writer, meta *metadata.ColumnChunkMetaDataBuilder) (size int64, err error) {
	pages, err := file.NewPageWriter(out, compress.Codecs.Snappy, compress.DefaultCompressionLevel, meta,
		0, 0, memory.DefaultAllocator, false, nil, nil)
	if err != nil {
		return 0, err
	}
	if c.indexed {
		size = int64(len(c.values))
		entries := file.NewDictionaryPage(memory.NewBufferBytes(c.values), int32(c.entries), parquet.Encodings.Plain)
		if _, err := pages.WriteDictionaryPage(entries); err != nil {
			return 0, err
		}
	}
	for _, data := range c.pages {
		size += int64(data.UncompressedSize())
		if _, err := pages.WriteDataPage(data); err != nil {
			return 0, err
		}
	}
	meta.SetStats(c.statistics())
	return size, pages.Close(c.indexed, c.indexed && c.plain)
}
