// Package connstring reads Azure's connection strings.
package connstring

import "strings"

// Value returns the setting of that name, or "" if there is none.
func Value(connection, name string) string {
	for setting := range strings.SplitSeq(connection, ";") {
		key, value, _ := strings.Cut(strings.TrimSpace(setting), "=")
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
