package ingest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

// Options supply what records leave out. They are as the user typed them.
type Options struct {
	Account, Pool, At, DateOrder, Timezone, OnlyAccount, KeepLabel string
	Partial, Complete                                              bool
}

// Option describes one field of Options, for the command line and for HTTP alike.
type Option struct {
	Name, Help string
	Value      *string
}

// KeepLabelHelp describes Options.KeepLabel.
const KeepLabelHelp = "also keep the Batch metadata items of these names as labels, with commas between"

// Fields lists the options.
func (o *Options) Fields() []Option {
	return []Option{
		{"account", "account, workspace or cluster of records that name none", &o.Account},
		{"pool", "pool of records that name none", &o.Pool},
		{"at", "time of the poll: a time, now, mtime (the file's) or name (the time in the file's name)", &o.At},
		{"date_order", "dmy or mdy, for dates such as 3/4/2026 that the file does not settle", &o.DateOrder},
		{"timezone", "zone of columns in local time, such as Europe/Berlin or +02:00", &o.Timezone},
		{"only_account", "store only these accounts, with commas between: full scopes, short names or globs of those", &o.OnlyAccount},
		{"keep_label", KeepLabelHelp, &o.KeepLabel},
	}
}

// Switch describes a field of Options that is on or off.
type Switch struct {
	Name, Help string
	On         *bool
}

// Switches lists the options that are not among Fields.
func (o *Options) Switches() []Switch {
	return []Switch{
		{"partial", "the lists are filtered, so a pool that one lacks is not deleted", &o.Partial},
		{"complete", "each input lists all pools of the given account, also if it is an empty list or loose replies", &o.Complete},
	}
}

// String gives the options that are set, as flags.
func (o Options) String() string {
	var flags []string
	for _, option := range o.Fields() {
		if *option.Value != "" {
			flags = append(flags, "--"+strings.ReplaceAll(option.Name, "_", "-")+" "+*option.Value)
		}
	}
	for _, option := range o.Switches() {
		if *option.On {
			flags = append(flags, "--"+option.Name)
		}
	}
	return strings.Join(flags, " ")
}

// OptionError names an option whose value cannot be used.
type OptionError struct {
	Option, Problem string
}

func (e *OptionError) Error() string { return e.Option + ": " + e.Problem }

// Check returns an OptionError if an option cannot be used.
func (o Options) Check() error {
	_, err := o.given()
	return err
}

// The values of At that depend on the file.
const (
	atModified = "mtime"
	atName     = "name"
)

func (o Options) given() (record.Given, error) {
	given := record.Given{Origin: record.Origin{Account: event.NormalAccount(o.Account), Pool: strings.TrimSpace(o.Pool)}}
	switch {
	case o.Complete && o.Partial:
		return given, &OptionError{"complete", "a list cannot be both complete and partial"}
	case o.Complete && given.Account == "":
		return given, &OptionError{"complete", "it needs an account, since an empty list does not say whose it is"}
	}
	if o.At != "" && o.At != atModified && o.At != atName {
		at, err := event.ParseTime(o.At, event.Now())
		if err != nil {
			return given, &OptionError{"at", err.Error() + ", nor mtime or name"}
		}
		err = record.CheckYear(at)
		if err != nil {
			return given, &OptionError{"at", fmt.Sprintf("%q %s", o.At, err)}
		}
		given.At = at
	}
	switch strings.ToLower(o.DateOrder) {
	case "":
	case "dmy", "day-first":
		given.Order = record.DayFirst
	case "mdy", "month-first":
		given.Order = record.MonthFirst
	default:
		return given, &OptionError{"date_order", fmt.Sprintf("%q is neither dmy nor mdy", o.DateOrder)}
	}
	given.StatedOrder = given.Order
	given.KeepLabels = o.labelKeys()
	zone, err := event.ParseZone(o.Timezone)
	if err != nil {
		return given, &OptionError{"timezone", err.Error()}
	}
	given.Zone = zone
	return given, nil
}

func (o Options) labelKeys() string {
	var keys []string
	for name := range strings.SplitSeq(o.KeepLabel, ",") {
		keys = append(keys, event.LabelKey(name))
	}
	return strings.Join(keys, ",")
}

func (o Options) only() (accounts []string) {
	for spelled := range strings.SplitSeq(o.OnlyAccount, ",") {
		account := event.NormalAccount(spelled)
		if account != "" {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

// pollTime returns the time that At gives an input, or why it gives none. modified is unknown for a stream.
func (o Options) pollTime(name string, modified, fixed event.Time) (at event.Time, whyNot string) {
	switch o.At {
	case atModified:
		at = modified
		whyNot = ", and a stream has no mtime"
	case atName:
		at = timeInName(name)
		whyNot = ", and the file's name holds no time such as 20260301T031000Z"
	default:
		return fixed, ""
	}
	if at == 0 {
		return 0, whyNot
	}
	err := record.CheckYear(at)
	if err != nil {
		return 0, fmt.Sprintf(", and the file's %s %s", o.At, err)
	}
	return at, ""
}

// nameTime allows for the marks that people use where a file name cannot hold a colon.
var nameTime = regexp.MustCompile(`(\d{4})-?(\d\d)-?(\d\d)[Tt_ -](\d\d)[-:._]?(\d\d)(?:[-:._]?(\d\d)(\.\d+)?)?` +
	`(Z|[+-]\d\d:?\d\d\b|\+\d{4})?`)

// timeInName returns the last time in a path, or 0.
func timeInName(path string) event.Time {
	for _, part := range slices.Backward(strings.Split(path, "/")) {
		matches := nameTime.FindAllStringSubmatch(part, -1)
		if len(matches) == 0 {
			continue
		}
		m := matches[len(matches)-1]
		t, _, ok := event.ParseISO(fmt.Appendf(nil, "%s-%s-%sT%s:%s:%02s%s%s", m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8]))
		if !ok {
			return 0
		}
		return event.TimeOf(t)
	}
	return 0
}
