package event

import "encoding/binary"

// A fact ends with fields that each have a tag and a length. One that is not reported takes no room,
// and a reader passes over a tag that it does not know. The numbers are stored.
const (
	tagCreated = iota + 1
	tagProvisioning
	tagFormula
	tagEvaluatedDeallocation
	tagNodeErrorCode
	tagNodeErrorMessage
	tagDocument
)

func (w writer) taggedFields(x *Extra) writer {
	w = w.taggedNumber(tagCreated, uint64(x.Created.Milli()))
	w = w.taggedNumber(tagProvisioning, uint64(x.Provisioning))
	w = w.taggedText(tagFormula, x.Definition.Formula)
	w = w.taggedText(tagEvaluatedDeallocation, x.Decision.Deallocation)
	w = w.taggedText(tagNodeErrorCode, x.NodeError.Code)
	w = w.taggedText(tagNodeErrorMessage, x.NodeError.Message)
	return w.taggedText(tagDocument, x.Document)
}

func (r *reader) taggedFields(x *Extra) {
	for len(r.rest()) > 0 && !r.bad {
		tag := r.number()
		field := reader{data: r.take(r.number())}
		switch tag {
		case tagCreated:
			x.Created = field.milliTime()
		case tagProvisioning:
			x.Provisioning = Provisioning(field.number())
		case tagFormula:
			x.Definition.Formula = r.shared.text(field.data)
		case tagEvaluatedDeallocation:
			x.Decision.Deallocation = r.shared.text(field.data)
		case tagNodeErrorCode:
			x.NodeError.Code = r.shared.text(field.data)
		case tagNodeErrorMessage:
			x.NodeError.Message = r.shared.text(field.data)
		case tagDocument:
			x.Document = r.shared.text(field.data)
		}
		r.bad = r.bad || field.bad
	}
}

// tagged begins a field whose value has the given length.
func (w writer) tagged(tag uint64, length int) writer { return w.number(tag).number(uint64(length)) }

func (w writer) taggedNumber(tag, n uint64) writer {
	if n == 0 {
		return w
	}
	value := make(writer, 0, binary.MaxVarintLen64).number(n)
	return append(w.tagged(tag, len(value)), value...)
}

func (w writer) taggedText(tag uint64, text string) writer {
	text = withoutTrailingNULs(text)
	if text == "" {
		return w
	}
	return append(w.tagged(tag, len(text)), text...)
}
