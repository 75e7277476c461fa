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
		root          string
		depth         int
		found         bool
		names, values []string
		recordLine    int64
	)
	emit := func() {
		sink.Record(Record{JSON: newTable(names).fromCells(values), Line: recordLine})
		names, values, found = nil, nil, true
	}
	for {
		if names == nil {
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
			if names == nil {
				recordLine = line
			}
			if strings.EqualFold(element.Name.Local, "Property") {
				var property struct{ Name, Value string }
				err = decoder.DecodeElement(&property, &element)
				names, values = append(names, property.Name), append(values, strings.TrimSpace(property.Value))
				break
			}
			if depth++; depth > MaxDepth {
				return &Fault{line, fmt.Errorf("the XML is nested deeper than the limit of %d levels", MaxDepth)}
			}
			if strings.EqualFold(element.Name.Local, "Job") {
				for _, attribute := range element.Attr {
					names, values = append(names, attribute.Name.Local), append(values, attribute.Value)
				}
				emit()
			}
		case xml.EndElement:
			if depth--; names != nil {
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
