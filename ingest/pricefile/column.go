package pricefile

import (
	"regexp"
	"strings"
	"sync"
)

// role is what a column holds. Its value names that in messages.
type role string

const (
	rolePrice        role = "price"
	roleFrom         role = "start date"
	roleUntil        role = "end date"
	roleSystem       role = "system"
	roleAccount      role = "account"
	roleCluster      role = "cluster"
	rolePool         role = "pool"
	roleSize         role = "VM size"
	rolePoolOrSize   role = "pool or VM size"
	rolePriority     role = "priority"
	roleAccelerator  role = "accelerator"
	roleAccelerators role = "number of accelerators"
	roleRegion       role = "region"
	roleOS           role = "operating system"
	roleCurrency     role = "currency"
	roleUnit         role = "unit"
	// roleLimit narrows a price by something that a Node does not show.
	roleLimit   role = "limit"
	roleIgnored role = "ignored"
)

// Parts of the names of columns.
const (
	validity        = `(price )?((valid|validity|effective|active|applies|applicable|period) ?)?`
	startWord       = `(from|since|starts?|starting|begins?|as ?of|effective|date|month)`
	endWord         = `(to|until|till|through|thru|ends?|expires|expiry|expiration)`
	sizeWord        = `(vm|size|sku|machine|instance)`
	dateWord        = `( ?(date|time|date ?time|day|month|on|at))?( utc)?`
	acceleratorWord = `(accelerator|gpu|tpu)s?`
)

// columnNames match the words of a name, in lower case and with one space between them. The first match counts.
// They are compiled when needed, since that would slow the start of every command.
var columnNames = sync.OnceValue(func() []columnName {
	return []columnName{
		{roleIgnored, regexp.MustCompile(`\b(notes?|comments?|remarks?|description|source|owner|cent(er|re)|updated|modified|checked)\b`)},
		{roleUntil, regexp.MustCompile(`^` + validity + `(date ?)?` + endWord + dateWord + `$`)},
		{roleFrom, regexp.MustCompile(`^` + validity + `(date ?)?` + startWord + dateWord + `$`)},
		{roleFrom, regexp.MustCompile(`^(effective|valid) ?(on|at|time)$`)},
		{roleAccelerators, regexp.MustCompile(`^` + acceleratorWord + ` ?(count|number|quantity|qty|per (node|vm|machine))$`)},
		{roleAccelerators, regexp.MustCompile(`^(num|number|no|count)( of)? ?` + acceleratorWord + `$`)},
		{roleAccelerator, regexp.MustCompile(`^` + acceleratorWord + `( ?(type|name|model|kind))?$`)},
		{roleCurrency, regexp.MustCompile(`^((price|billing) ?)?(currency|ccy)( ?code)?$`)},
		{roleUnit, regexp.MustCompile(`^((price|billing) )?(unit|per|uom|unit ?of ?measure)$`)},
		// A price for something other than one node and hour, or a property of the machine.
		{roleIgnored, regexp.MustCompile(`\b(month(ly)?|mo|year(ly)?|yr|annual|week(ly)?|day|daily|minute|min|second|sec|cents)\b`)},
		{roleIgnored, regexp.MustCompile(`\b(v?cpus?|v?cores?|memory|ram|disk|family|series|discount|exchange)\b|\b` + acceleratorWord + `\b`)},
		{roleLimit, regexp.MustCompile(`\b(price|pricing|rate|cost) (type|model|plan)\b`)},
		{rolePrice, regexp.MustCompile(`price|cost|hour|\b(rates?|hr|usd|euros?|eur)\b`)},
		{roleRegion, regexp.MustCompile(`^((azure|arm|cloud) ?)?(region|location)( ?(name|code|id))?$`)},
		{roleOS, regexp.MustCompile(`^(os|operating ?system)( ?(type|name|family))?$`)},
		{roleLimit, regexp.MustCompile(`region|location|\b(zone|os|operating system|platform|licen[cs]e|term|reservation|commitment)\b`)},
		{roleLimit, regexp.MustCompile(`\b(subscription|resource ?group|project|tenant|date|from|since|until|valid|effective|minimum)\b`)},
		{roleSystem, regexp.MustCompile(`^system$`)},
		{roleAccount, regexp.MustCompile(`account|workspace|\bscope\b|persistent ?resource`)},
		{rolePriority, regexp.MustCompile(`priority|\btier\b`)},
		{rolePoolOrSize, regexp.MustCompile(`^(match|pattern|name|key)$|` + sizeWord + `.*pool|pool.*` + sizeWord)},
		{roleSize, regexp.MustCompile(sizeWord)},
		{rolePool, regexp.MustCompile(`pool`)},
		{roleCluster, regexp.MustCompile(`^cluster( ?(name|id))?$`)},
	}
})

type columnName struct {
	role  role
	words *regexp.Regexp
}

var (
	camelHump = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	word      = regexp.MustCompile(`[\pL\d]+`)
	// dateHint is a format in a column's name, as in "From (YYYY-MM-DD)".
	dateHint = regexp.MustCompile(`(?i)\([^)]*(yy|utc|date)[^)]*\)`)
)

func roleOf(name string) role {
	name = camelHump.ReplaceAllString(dateHint.ReplaceAllString(name, ""), "$1 $2")
	words := strings.Join(word.FindAllString(strings.ToLower(name), -1), " ")
	for _, column := range columnNames() {
		if column.words.MatchString(words) {
			return column.role
		}
	}
	return roleIgnored
}

// maxColumnName tells a column's name from a sentence in a title.
const maxColumnName = 32

// isColumn tells the header from a title such as "Region,West Europe" or "Date,2026-01-01".
func isColumn(name string) bool {
	switch roleOf(name) {
	case roleIgnored, roleLimit, roleRegion, roleOS, roleCurrency, roleUnit, roleFrom, roleUntil:
		return false
	}
	return len(strings.TrimSpace(name)) <= maxColumnName
}
