package container

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
	"github.com/klauspost/compress/flate"
)

var (
	avroConfig = avro.Config{MaxByteSliceSize: MaxRecord, MaxSliceAllocSize: 1 << 20}.Freeze()
	errBadAvro = errors.New("the Avro file is cut off or damaged")
)

// readAvro reads an Event Hubs Capture file. A record's line is the number of its message.
//
// It steps through the blocks itself, since ocf.Decoder takes a file that is cut off for a whole one,
// and allocates whatever size a block claims.
func readAvro(input io.Reader, sink Sink) error {
	file := avro.NewReader(input, 64<<10, avro.WithReaderConfig(avroConfig))
	var header ocf.Header
	file.ReadVal(ocf.HeaderSchema, &header)
	schema, err := avro.ParseBytesWithCache(header.Meta["avro.schema"], "", &avro.SchemaCache{})
	if file.Error != nil || err != nil {
		return &Fault{1, errBadAvro}
	}
	if !hasBody(schema) {
		return &UnknownError{"an Avro file that is not from Event Hubs Capture"}
	}
	codec := string(header.Meta["avro.codec"])
	if codec != "" && codec != "null" && codec != "deflate" {
		return &UnknownError{fmt.Sprintf("an Avro file with the codec %.20q, which Event Hubs Capture does not write", codec)}
	}

	numbered := &numberedSink{Sink: sink}
	for {
		file.Peek()
		if errors.Is(file.Error, io.EOF) {
			return nil
		}
		count := file.ReadLong()
		block := file.ReadBytes()
		var sync [16]byte
		file.Read(sync[:])
		if file.Error != nil || sync != header.Sync {
			return &Fault{numbered.line + 1, errBadAvro}
		}
		var data io.Reader = bytes.NewReader(block)
		if codec == "deflate" {
			data = io.LimitReader(flate.NewReader(data), MaxRecord)
		}
		messages := avroConfig.NewDecoder(schema, data)
		for range count {
			numbered.line++
			var message struct {
				Body any `avro:"Body"` // bytes, or a union of those and null
			}
			if messages.Decode(&message) != nil {
				return &Fault{numbered.line, errBadAvro}
			}
			body, _ := message.Body.([]byte)
			if err := Split(body, numbered.line, numbered); err != nil {
				numbered.Reject(0, err.Error())
			}
		}
	}
}

func hasBody(schema avro.Schema) bool {
	record, isRecord := schema.(*avro.RecordSchema)
	return isRecord && slices.ContainsFunc(record.Fields(), func(f *avro.Field) bool { return f.Name() == "Body" })
}

// numberedSink gives everything in one message the same line.
type numberedSink struct {
	Sink
	line int64
}

func (s *numberedSink) Record(record Record) {
	record.Line = s.line
	s.Sink.Record(record)
}

func (s *numberedSink) Reject(_ int64, cause string) { s.Sink.Reject(s.line, cause) }
