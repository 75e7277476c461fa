package adapter

import "tidemark/eventstore/event"

var (
	fOperation        = named("operationName")
	fLogTime          = named("time", "TimeGenerated")
	fResource         = named("resourceId")
	fCategory         = named("category")
	fAdditionalFields = named("AdditionalFields")
	fMetricName       = named("metricName")
	fTimeGenerated    = named("TimeGenerated")
)

// logForms read what Azure Monitor carries for any service: an envelope, or a row of Log Analytics.
var logForms = []form{{
	matches: func(o *object) bool {
		return o.has(fOperation, fTimeGenerated, fMetricName) || o.has(fCategory) && o.has(fResource)
	},
	read: readLogged,
}}

// logged is a record of Azure Monitor. In a row, the envelope and the body are one object.
type logged struct {
	envelope, body *object
}

func readLogged(r *Reader, o *object) {
	r.row = o.has(fTimeGenerated) || !o.has(fProperties)
	if o.has(fAdditionalFields) {
		o.overflow = o.child(fAdditionalFields)
	}
	switch l := (logged{envelope: o, body: o.childOrSelf(fProperties)}); {
	case isClusterEvent(l.body):
		readClusterEvent(r, l)
	case !o.has(fMetricName):
		readBatchLog(r, l)
	}
}

// time returns when the record was logged. If near is known, that was about then.
func (l logged) time(near event.Time) (event.Time, error) { return l.envelope.tryTime(fLogTime, near) }

func (l logged) requiredTime() event.Time { return l.envelope.requiredTime(fLogTime) }

// stored returns what is kept of the record.
func (l logged) stored() []byte {
	if r := l.envelope.r; !r.row {
		return r.record
	}
	return l.envelope.nonEmpty()
}
