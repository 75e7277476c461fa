package container

import (
	"errors"
	"fmt"

	"github.com/go-faster/jx"
)

// table turns rows into JSON objects of their non-empty columns.
type table struct {
	names   []string
	encoder jx.Encoder
	decoder jx.Decoder
}

func newTable(names []string) *table { return &table{names: names} }

func (t *table) wrongWidth(cells int) error {
	return fmt.Errorf("the row has %d columns, and the header %d", cells, len(t.names))
}

// fromArray converts a JSON array of cells. The result lasts until the next call.
func (t *table) fromArray(row []byte) ([]byte, error) {
	if t == nil {
		return nil, errors.New("the table has rows but no columns")
	}
	t.encoder.Reset()
	t.encoder.ObjStart()
	t.decoder.ResetBytes(row)
	cells := 0
	err := t.decoder.Arr(func(d *jx.Decoder) error {
		d.Next() // skips white space
		cell, err := d.Raw()
		if cells < len(t.names) && string(cell) != "null" && string(cell) != `""` {
			t.encoder.FieldStart(t.names[cells])
			t.encoder.Raw(cell)
		}
		cells++
		return err
	})
	if err != nil || cells != len(t.names) {
		return nil, t.wrongWidth(cells)
	}
	t.encoder.ObjEnd()
	return t.encoder.Bytes(), nil
}

// fromCells converts a row of text. The result lasts until the next call.
func (t *table) fromCells(cells []string) []byte {
	t.encoder.Reset()
	t.encoder.ObjStart()
	for i, cell := range cells[:min(len(cells), len(t.names))] {
		if cell != "" && t.names[i] != "" {
			t.encoder.FieldStart(t.names[i])
			t.encoder.Str(cell)
		}
	}
	t.encoder.ObjEnd()
	return t.encoder.Bytes()
}
