package container

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html/charset"
)

// readXML reads HPC Pack's two forms: the attributes of each <Job>, and each run of <Property> with its Name and Value.
func readXML(text io.Reader, firstLine int64, sink Sink) error {
	metered, recordEnded := limited(text)
	decoder := xml.NewDecoder(metered)
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf") {
			return input, nil // the byte order mark has settled that
		}
		return charset.NewReaderLabel(label, input)
	}
	var (
		root       string
		depth      int
		found      bool
		record     table
		values     []string
		recordLine int64
	)
	emit := func() {
		sink.Record(Record{JSON: record.fromCells(values), Line: recordLine})
		record.names, values, found = record.names[:0], values[:0], true
	}
	for {
		if len(values) == 0 {
			recordEnded()
		}
		row, _ := decoder.InputPos()
		line := firstLine - 1 + int64(row)
		token, err := decoder.Token()
		switch element := token.(type) {
		case xml.StartElement:
			if root == "" {
				root = element.Name.Local
			}
			if len(values) == 0 {
				recordLine = line
			}
			if strings.EqualFold(element.Name.Local, "Property") {
				var property struct{ Name, Value string }
				err = decoder.DecodeElement(&property, &element)
				record.names, values = append(record.names, property.Name), append(values, strings.TrimSpace(property.Value))
				break
			}
			if depth++; depth > MaxDepth {
				return &Fault{line, fmt.Errorf("the XML is nested deeper than the limit of %d levels", MaxDepth)}
			}
			if strings.EqualFold(element.Name.Local, "Job") {
				for _, attribute := range element.Attr {
					record.names, values = append(record.names, attribute.Name.Local), append(values, attribute.Value)
				}
				emit()
			}
		case xml.EndElement:
			if depth--; len(values) > 0 {
				emit()
			}
		}
		switch malformed := (*xml.SyntaxError)(nil); {
		case errors.Is(err, io.EOF) && !found:
			return &UnknownError{fmt.Sprintf("XML whose root is %.40q, with no Job in it", root)}
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, &malformed):
			return &Fault{firstLine - 1 + int64(malformed.Line), errors.New("the XML is cut off or malformed")}
		case err != nil:
			return &Fault{line, err}
		}
	}
}
