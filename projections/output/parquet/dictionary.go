package parquet

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow/array"
)

const (
	// smallIntegers bounds the integers that go into a dictionary. Counts of nodes are below it.
	smallIntegers = 1 << 13
	// maxDictionary is in bytes, and what other writers allow.
	maxDictionary = 1 << 20
)

// dictionary numbers the distinct values of a chunk.
type dictionary struct {
	// values has the entries in plain encoding.
	values  []byte
	entries int
	// ofInteger has indexes plus one.
	ofInteger *[smallIntegers]uint16
	ofText    map[string]uint16
}

// indexIntegers appends the indexes of values, which must be small.
func (d *dictionary) indexIntegers(indexes []uint16, values []int64) []uint16 {
	if d.ofInteger == nil {
		d.ofInteger = new([smallIntegers]uint16)
	}
	indexes = slices.Grow(indexes, len(values))[:len(values)]
	known := d.ofInteger
	for i, value := range values {
		index := &known[uint64(value)%smallIntegers]
		if *index == 0 {
			d.values = binary.LittleEndian.AppendUint64(d.values, uint64(value))
			d.entries++
			*index = uint16(d.entries)
		}
		indexes[i] = *index - 1
	}
	return indexes
}

// indexTexts appends the indexes of the texts that are not null, unless the dictionary gets too large.
func (d *dictionary) indexTexts(indexes []uint16, texts *array.String) (_ []uint16, fits bool) {
	if d.ofText == nil {
		d.ofText = map[string]uint16{}
	}
	// Most columns repeat a few texts, which their length and last byte tell apart without hashing.
	var recent [64]struct {
		text  string
		index uint16
	}
	for row := range texts.Len() {
		text := texts.Value(row)
		if text == "" && texts.IsNull(row) {
			continue
		}
		slot := &recent[0]
		if text != "" {
			slot = &recent[(len(text)+int(text[len(text)-1]))%len(recent)]
		}
		if slot.text != text || text == "" {
			index, known := d.ofText[text]
			if !known {
				if d.entries > math.MaxUint16 || len(d.values)+len(text) > maxDictionary {
					return indexes, false
				}
				index = uint16(d.entries)
				d.ofText[strings.Clone(text)] = index
				d.values = appendText(d.values, text)
				d.entries++
			}
			slot.text = text
			slot.index = index
		}
		indexes = append(indexes, slot.index)
	}
	return indexes, true
}
