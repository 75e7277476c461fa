package event

// Family is a group of kinds whose events are kept in streams of their own. Only PoolEvents enter the fold of a pool.
type Family uint8

// The families of events.
const (
	PoolEvents   Family = iota // what happened to one pool
	AccountFacts               // what is known of a whole scope; the subject has no pool
	Families                   // the number of families
)

// Family returns the family that the kind belongs to.
func (k Kind) Family() Family {
	switch k {
	case List, CaughtUp:
		return AccountFacts
	default:
		return PoolEvents
	}
}
