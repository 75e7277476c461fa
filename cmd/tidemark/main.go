// Command tidemark keeps the history of compute pools, and answers questions about it.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/ingest"
	"tidemark/projections"
	"tidemark/projections/output"
	"tidemark/projections/tables"
)

// The exit statuses.
const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitRejected = 3
	exitFindings = 4
)

// exitStatus ends a command that has already said what there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// app is what all commands share.
type app struct {
	stdin, stdout, stderr *os.File
	db                    string
	patience              eventstore.Patience
}

func main() {
	runtime.MemProfileRate = 0 // nothing reads the profile, and a library keeps it linked
	floor := newHeapFloor()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	status := a.run(ctx, os.Args[1:])
	runtime.KeepAlive(floor)
	os.Exit(status)
}

// The groups in which help lists the commands.
const (
	groupLoad  = "load"
	groupAsk   = "ask"
	groupAudit = "audit"
)

const defaultStore = "tidemark.db"

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "tidemark",
		Short: "The history of compute pools: sizes, resizes, node states and cost",
		Long: "Tidemark keeps the history of compute pools in an append-only log, and answers from it.\n" +
			"New here? Run \"tidemark demo\".",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVar(&a.db, "db", "", "the store's `PATH` (default: $TIDEMARK_DB, or "+defaultStore+")")
	root.AddGroup(
		&cobra.Group{ID: groupLoad, Title: "Get data in and out:"},
		&cobra.Group{ID: groupAsk, Title: "Ask:"},
		&cobra.Group{ID: groupAudit, Title: "Audit and maintain:"},
	)
	root.AddCommand(a.demoCommand(), a.ingestCommand(), a.pollCommand(), a.serveCommand(), a.exportCommand())
	for _, t := range tables.All {
		root.AddCommand(a.tableCommand(t))
	}
	root.AddCommand(a.formulaCommand())
	root.AddCommand(a.acknowledgeCommand(), a.endCommand(), a.retractCommand(), a.eraseCommand(), a.pruneCommand())
	root.AddCommand(a.checkpointCommand(), a.keygenCommand(), a.proveCommand(), a.verifyCommand())
	root.AddCommand(a.rebuildCommand(), a.backupCommand(), a.versionCommand())
	return root
}

func init() { cobra.EnableCommandSorting = false }

func (a *app) run(ctx context.Context, args []string) int {
	root := a.root()
	root.SetArgs(args)
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("db") && a.db == "" {
			return errors.New("--db: it is empty")
		}
		a.patience = eventstore.Patience{Command: cmd.CommandPath(), Report: a.sayWaiting}
		err := cmd.ValidateRequiredFlags()
		parsed = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)

	var (
		status exitStatus
		param  *projections.ParamError
		option *ingest.OptionError
	)
	switch {
	case err == nil:
		return exitDone
	case errors.As(err, &status):
		return int(status)
	case errors.As(err, &param):
		err = usagef("--%s: %s", tables.FlagName(param.Param), param.Problem)
	case errors.As(err, &option):
		err = usagef("--%s: %s", tables.FlagName(option.Option), option.Problem)
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		line = strings.TrimSpace(line)
		if line != "" {
			a.say("tidemark: %s", line)
		}
	}
	if !parsed || errors.As(err, &usageError{}) {
		a.say("Run %q for usage.", cmd.CommandPath()+" --help")
		return exitUsage
	}
	return exitFailed
}

// say writes one line for the user. What it quotes from their data stays text.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stderr, output.Printable(fmt.Sprintf(format, args...)))
}

func (a *app) sayWaiting(holder *eventstore.BusyError) { a.say("tidemark: waiting: %v", holder) }

func (a *app) storePath() string {
	return cmp.Or(a.db, os.Getenv("TIDEMARK_DB"), defaultStore)
}

// withStore runs use on the store, which open opens.
func (a *app) withStore(open func(string) (*eventstore.Store, error), use func(*eventstore.Store) error) error {
	store, err := open(a.storePath())
	if errors.Is(err, eventstore.ErrNoStore) {
		return fmt.Errorf(`%w: load events with "tidemark ingest", name a store with --db, or try "tidemark demo"`, err)
	}
	if err != nil {
		return err
	}
	store.SetPatience(a.patience)
	err = use(store)
	return cmp.Or(err, store.Close())
}
