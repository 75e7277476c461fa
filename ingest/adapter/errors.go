package adapter

import (
	"strings"

	"tidemark/eventstore/event"
)

var (
	fErrorValues = named("values", "details")
	// ARM's details have a code and a message where REST's values have a name and a value.
	fValueName = named("name", "code")
	fValueText = named("value", "message")
)

// maxErrorValues is far more than the two or three that an error has.
const maxErrorValues = 16

// briefResult reads an error object's code and message.
func (o *object) briefResult() event.Result {
	return event.Result{Code: o.cleaned(fCode, asMessage), Message: o.cleaned(fMessage, asMessage)}
}

// result reads an error object with its values, which often hold the cause: "message; Name: value".
func (o *object) result() event.Result {
	result := o.briefResult()
	if !o.has(fErrorValues) {
		return result
	}
	var parts []string
	if result.Message != "" {
		parts = append(parts, result.Message)
	}
	values := o.optionalChildren(fErrorValues)
	for _, entry := range values[:min(len(values), maxErrorValues)] {
		if entry.isSafeValue() {
			parts = append(parts, entry.cleaned(fValueName, asMessage)+": "+entry.cleaned(fValueText, asMessage))
		}
	}
	result.Message = shortened(strings.Join(parts, "; "), maxMessage)
	return result
}

// isSafeValue marks nothing as read, so a value that it refuses is not stored either.
func (o *object) isSafeValue() bool {
	name, text := o.find(fValueName), o.find(fValueText)
	if name.absent() || text.absent() || !name.isString() || text.member().kind >= objectValue {
		return false
	}
	return !interned(o.r.unsafeNames, name.bytes(), unsafeName.MatchString)
}

// firstError reads a list of errors, each of which may be wrapped in an "error".
func firstError(errors []*object) event.Result {
	for _, entry := range errors {
		result := entry.childOrSelf(fError).result()
		if result.Code != "" {
			return result
		}
	}
	return event.Result{}
}
