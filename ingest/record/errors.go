package record

import (
	"strings"

	"tidemark/eventstore/event"
)

var (
	fErrorValues = Optional("values", "details")
	// ARM's details have a code and a message where REST's values have a name and a value.
	fValueName = Named("name", "code")
	fValueText = Named("value", "message")
)

// maxErrorValues is far more than the two or three that an error has.
const maxErrorValues = 16

// BriefResult reads an error object's code and message.
func (o *Object) BriefResult() event.Result {
	return event.Result{Code: o.FreeText(Code), Message: o.FreeText(Message)}
}

// Result reads an error object with its values, which often hold the cause: "message; Name: value".
func (o *Object) Result() event.Result {
	result := o.BriefResult()
	if !o.Has(fErrorValues) {
		return result
	}
	var parts []string
	if result.Message != "" {
		parts = append(parts, result.Message)
	}
	values := o.Children(fErrorValues)
	for _, entry := range values[:min(len(values), maxErrorValues)] {
		if entry.isSafeValue() {
			parts = append(parts, entry.FreeText(fValueName)+": "+entry.FreeText(fValueText))
		}
	}
	result.Message = shortened(strings.Join(parts, "; "), maxMessage)
	return result
}

var unsafeNames = NewCache[bool]()

// isSafeValue marks nothing as read, so a value that it refuses is not stored either.
func (o *Object) isSafeValue() bool {
	name := o.find(fValueName)
	text := o.find(fValueText)
	if name.absent() || text.absent() || !name.isString() || !text.isScalar() {
		return false
	}
	return !unsafeNames.Get(o, name.json(), func() bool { return unsafeName().Match(name.bytes()) })
}

// FirstError reads a list of errors, each of which may be wrapped in an "error".
func FirstError(errors []*Object) event.Result {
	for _, entry := range errors {
		result := entry.ChildOrSelf(Error).Result()
		if result.Code != "" {
			return result
		}
	}
	return event.Result{}
}
