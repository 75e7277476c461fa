package container

import "iter"

// Lines is a run of lines that are one record each.
type Lines struct {
	text []byte
	// ends has the offset after each line's end.
	ends []int
	// first is the number of the first.
	first int64
}

// LineSink is a Sink that keeps its records, and so would copy all of a log. It is given the memory that they were read into instead.
type LineSink interface {
	// Lines takes a long run. Its records last until the sink releases the memory.
	Lines(Lines, *Memory)
}

// All yields the records. It can be used only during the call that passes the lines.
func (l *Lines) All() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		from := 0
		for i, end := range l.ends {
			if !yield(Record{JSON: withoutLineEnd(l.text[from:end]), Line: l.first + int64(i)}) {
				return
			}
			from = end
		}
	}
}

// withoutLineEnd takes a line that is not empty, with its line feed.
func withoutLineEnd(line []byte) []byte {
	end := len(line) - 1
	if line[end-1] == '\r' {
		end--
	}
	return line[:end]
}
