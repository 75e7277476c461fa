package projections

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// PoolFilters are the parameters that tell pools of one name apart.
var PoolFilters = []*Param{accountParam, systemParam}

// FindPool returns the one pool with a name that the PoolFilters in params select.
func (r *Reader) FindPool(ctx context.Context, name string, params url.Values) (*fleet.Folded, error) {
	q, err := r.prepare(ctx, PoolFilters, params, nil)
	if err != nil {
		return nil, err
	}
	q.Pools = []string{globEscaper.Replace(strings.ToLower(name))}
	pools, err := q.pools()
	switch {
	case err != nil:
		return nil, err
	case len(pools) == 0:
		return nil, errors.New(cmp.Or(strings.Join(q.notes(), "\n"), "no pool matches"))
	case len(pools) > 1:
		var accounts []string
		for _, p := range pools {
			accounts = append(accounts, fmt.Sprintf("--system %s --account =%s", p.System, p.Account))
		}
		return nil, fmt.Errorf("%d pools are named %q; pick one with:\n%s", len(pools), name, strings.Join(accounts, "\n"))
	}
	return q.fleet.Fold(pools[0], q.need(history.Everything))
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
