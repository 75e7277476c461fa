package projections

import (
	"slices"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
)

// owner is the pool that a subject's events belong to, and its name as the other tables spell it.
type owner struct {
	pool *fleet.Pool
	name string
}

func (o owner) subject(system event.System) event.Subject {
	return event.Subject{System: system, Account: o.pool.Account, Pool: o.name}
}

func lookUpOwner(f *fleet.Fleet, subject event.Subject) (owner, error) {
	pools, err := f.InShard(eventstore.ShardOf(subject.Pool))
	if err != nil {
		return owner{}, err
	}
	own := owner{pool: fleet.Unstored(subject), name: subject.Pool}
	if subject.Pool == "" {
		own.pool.Account, err = f.AccountOf(&subject)
		return own, err
	}
	i := slices.IndexFunc(pools, func(p *fleet.Pool) bool { return p.Holds(subject) })
	if i < 0 {
		return ownerOfTasks(f, own, subject)
	}
	own.pool = pools[i]
	if own.pool.HasSeveralSpellings() {
		err = own.pool.WithEvents(nil, func(_ []event.Event, name string) error {
			own.name = name
			return nil
		})
	}
	return own, err
}

// ownerOfTasks is for a subject that no pool event spells so. Without tasks it keeps the owner that it has.
func ownerOfTasks(f *fleet.Fleet, own owner, subject event.Subject) (owner, error) {
	hasTasks, err := f.HasTasks()
	if !hasTasks {
		return own, err
	}
	pool, err := f.OwnerOfTasks(subject)
	if err != nil {
		return own, err
	}
	return owner{pool: pool, name: pool.Spelling()}, nil
}
