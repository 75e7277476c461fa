// Package isolate keeps tests and benchmarks away from what a developer has set up for real use.
package isolate

import (
	"os"
	"strings"
)

// Environment unsets the variables that name a store, tokens and webhooks, so that no binary which this process starts uses them.
func Environment() {
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		if strings.HasPrefix(name, "TIDEMARK_") {
			_ = os.Unsetenv(name) // the name is valid
		}
	}
}
