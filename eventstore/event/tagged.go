package event

// A fact ends with fields that each have a tag and a length. One that is not reported takes no room,
// and a reader passes over a tag that it does not know. The numbers are stored.
const (
	tagCreated = iota + 1
	tagProvisioning
	tagFormula
	tagEvaluatedDeallocation
	tagNodeErrorCode
	tagNodeErrorMessage
)

func (w writer) taggedFields(x *Extra) writer {
	w = w.taggedNumber(tagCreated, uint64(x.Created.Milli()))
	w = w.taggedNumber(tagProvisioning, uint64(x.Provisioning))
	w = w.taggedText(tagFormula, x.Definition.Formula)
	w = w.taggedText(tagEvaluatedDeallocation, x.Evaluation.Deallocation)
	w = w.taggedText(tagNodeErrorCode, x.NodeError.Code)
	return w.taggedText(tagNodeErrorMessage, x.NodeError.Message)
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
			x.Definition.Formula = string(field.data)
		case tagEvaluatedDeallocation:
			x.Evaluation.Deallocation = string(field.data)
		case tagNodeErrorCode:
			x.NodeError.Code = string(field.data)
		case tagNodeErrorMessage:
			x.NodeError.Message = string(field.data)
		}
		r.bad = r.bad || field.bad
	}
}

func (w writer) tagged(tag uint64, value []byte) writer {
	return append(w.number(tag).number(uint64(len(value))), value...)
}

func (w writer) taggedNumber(tag, n uint64) writer {
	if n == 0 {
		return w
	}
	return w.tagged(tag, writer(nil).number(n))
}

func (w writer) taggedText(tag uint64, text string) writer {
	text = withoutTrailingNULs(text)
	if text == "" {
		return w
	}
	return w.tagged(tag, []byte(text))
}
