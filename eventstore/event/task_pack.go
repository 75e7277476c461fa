package event

// The task events of one pool repeat a few nodes, and a few combinations of kind, counts and job. A packed fact has a number
// in the place of each of those two parts, unless it is the first to have that part. It also lacks its time in milliseconds.
// So it is far shorter, and neither part is decoded twice.

// TaskPacker packs a run of facts of the family Tasks.
type TaskPacker struct {
	heads, nodes partNumbers
}

// partNumbers counts from 1.
type partNumbers map[string]uint64

// Append appends the next packed fact to dst.
func (p *TaskPacker) Append(dst []byte, f Fact) []byte {
	if p.heads == nil {
		p.heads = partNumbers{}
		p.nodes = partNumbers{}
	}
	r := reader{data: f}
	fine := r.number()
	r.milli()
	w := writer(dst).part(p.heads, r.skip(taskHeadNumbers, taskHeadTexts))
	name := r.skip(0, 1)
	w = w.part(p.nodes, r.skip(0, 1)).number(fine)
	return append(append(w, name...), r.rest()...)
}

// skip moves past some numbers and then some texts, and returns their bytes.
func (r *reader) skip(numbers, texts int) []byte {
	from := r.at
	for range numbers {
		r.number()
	}
	const words = uint64(len(vocabulary))
	for range texts {
		r.take(max(r.number(), words) - words)
	}
	return r.data[from:r.at]
}

// part writes the number of a known part, or else 0 and the part after its length.
func (w writer) part(numbers partNumbers, part []byte) writer {
	number := numbers[string(part)]
	if number != 0 {
		return w.number(number)
	}
	numbers[string(part)] = uint64(len(numbers) + 1)
	return append(w.number(0).number(uint64(len(part))), part...)
}

// TaskUnpacker reads what one TaskPacker wrote. It must be given every packed fact, in order, and keeps their bytes.
type TaskUnpacker struct {
	heads []part[TaskEvent]
	nodes []part[string]

	// The rest is the fact in hand.
	head       *part[TaskEvent]
	node       *part[string]
	fine       uint64
	name, tail []byte
}

type part[T any] struct {
	encoded []byte
	decoded T
}

// Next takes the next packed fact.
func (u *TaskUnpacker) Next(packed []byte) error {
	r := reader{data: packed}
	u.head = readPart(&r, &u.heads, decodeTaskHead)
	u.node = readPart(&r, &u.nodes, decodeText)
	u.fine = r.number()
	u.name = r.skip(0, 1)
	u.tail = r.rest()
	return r.err()
}

func readPart[T any](r *reader, parts *[]part[T], decode func([]byte) T) *part[T] {
	number := r.number()
	if number == 0 {
		encoded := r.take(r.number())
		*parts = append(*parts, part[T]{encoded, decode(encoded)})
		number = uint64(len(*parts))
	}
	if number > uint64(len(*parts)) {
		r.bad = true
		return nil
	}
	return &(*parts)[number-1]
}

func decodeText(encoded []byte) string {
	r := reader{data: encoded}
	return r.text()
}

func decodeTaskHead(encoded []byte) TaskEvent {
	r := reader{data: encoded}
	kind := r.number()
	e := TaskEvent{Kind: unpackKind(kind), Logged: kind&loggedBit != 0}
	r.taskHead(&e.Task)
	return e
}

// AppendFact appends the fact in hand as it was, given its time in Unix milliseconds.
func (u *TaskUnpacker) AppendFact(dst []byte, milli int64) Fact {
	dst = writer(dst).number(u.fine).number(uint64(milli))
	for _, encoded := range [...][]byte{u.head.encoded, u.name, u.node.encoded, u.tail} {
		dst = append(dst, encoded...)
	}
	return dst
}

// Decode sets e to the fact in hand, given its time in Unix milliseconds.
func (u *TaskUnpacker) Decode(e *TaskEvent, milli int64) error {
	r := reader{data: u.tail}
	h := header{fine: splitFine(u.fine), milli: milli}
	*e = u.head.decoded
	e.At = h.at()
	e.Name = decodeText(u.name)
	e.Node = u.node.decoded
	r.taskTail(&e.Task, &h)
	return r.err()
}
