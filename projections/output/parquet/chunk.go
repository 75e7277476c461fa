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
		b.least, b.greatest, b.known = least, greatest, true
	}
	b.least, b.greatest = min(b.least, least), max(b.greatest, greatest)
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
	c.pages = append(c.pages, file.NewDataPageV1(held, int32(p.count), encoding, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(len(p.body))))
	c.size, c.indexed, c.plain = c.size+held.Len(), c.indexed || p.indexed, c.plain || !p.indexed
}

func (c *chunk) addIntegers(values []int64, p *page) {
	if len(values) == 0 {
		c.addNoValues(p)
		return
	}
	least, greatest := values[0], values[0]
	for _, value := range values {
		if uint64(value-least) > uint64(greatest-least) { // rarely, and so it is quicker than comparing twice
			least, greatest = min(least, value), max(greatest, value)
		}
	}
	if c.integers.add(least, greatest); c.plain || least < 0 || greatest >= smallIntegers {
		p.appendWords(values)
		return
	}
	p.indexes = c.indexIntegers(p.indexes[:0], values)
	p.appendIndexes(c.entries)
}

// addNoValues keeps a page of nulls from ending the use of a dictionary.
func (c *chunk) addNoValues(p *page) {
	if p.indexes = p.indexes[:0]; c.indexed && !c.plain {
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
		if p.indexes, fits = c.indexTexts(p.indexes[:0], texts); fits {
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
	switch s.SetNullCount(c.nulls); {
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
	pages, err := file.NewPageWriter(out, compress.Codecs.Snappy, compress.DefaultCompressionLevel, meta, 0, 0, memory.DefaultAllocator, false, nil, nil)
	if err == nil && c.indexed {
		size = int64(len(c.values))
		_, err = pages.WriteDictionaryPage(file.NewDictionaryPage(memory.NewBufferBytes(c.values), int32(c.entries), parquet.Encodings.Plain))
	}
	for i := 0; i < len(c.pages) && err == nil; i++ {
		size += int64(c.pages[i].UncompressedSize())
		_, err = pages.WriteDataPage(c.pages[i])
	}
	if err != nil {
		return 0, err
	}
	meta.SetStats(c.statistics())
	return size, pages.Close(c.indexed, c.indexed && c.plain)
}
