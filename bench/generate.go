package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
)

// jobVariable makes the program write the input that it describes, and end.
const jobVariable = "TIDEMARK_BENCH_INPUT"

// job describes an input. One of its fields is set.
type job struct {
	Log    *logInput
	Polls  *pollInput
	Work   *workInput
	Scaled *scaledInput
	Mixed  *mixedInput
}

// generate writes an input in another process, so that this one stays small.
func generate(j job) {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append(os.Environ(), jobVariable+"="+string(must(json.Marshal(j))))
	run(cmd)
	syscall.Sync() // or the disk would still be writing it during the first run
}

// runJob is the other process's side of generate.
func runJob(description string) {
	var j job
	check(json.Unmarshal([]byte(description), &j))
	switch {
	case j.Log != nil:
		j.Log.write()
	case j.Polls != nil:
		j.Polls.write()
	case j.Scaled != nil:
		j.Scaled.write()
	case j.Mixed != nil:
		j.Mixed.write()
	default:
		j.Work.write()
	}
}
