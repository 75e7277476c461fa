package adapter

import (
	"regexp"
	"strings"
	"unicode"
)

// nameID numbers a key that some form reads. 0 is any other key.
type nameID uint8

var nameIDs = map[string]nameID{}

// field is a value that a form reads, under any of its names.
type field struct {
	name string
	ids  []nameID
}

// named declares a field. The first name that a record has wins.
func named(names ...string) *field {
	f := &field{name: names[0]}
	for _, name := range names {
		normal := normalKey(name)
		if nameIDs[normal] == 0 {
			if nameID(len(nameIDs)+1) == 0 {
				panic("adapter: too many names for a nameID")
			}
			nameIDs[normal] = nameID(len(nameIDs) + 1)
		}
		f.ids = append(f.ids, nameIDs[normal])
	}
	return f
}

// Fields that several systems share.
var (
	fID         = named("id")
	fName       = named("name")
	fType       = named("type")
	fState      = named("state")
	fProperties = named("properties")
	fStartTime  = named("startTime")
	fEndTime    = named("endTime")
	fVMSize     = named("vmSize")
	fError      = named("error")
	fCode       = named("code")
	fMessage    = named("message")
)

// normalKey makes keys equal that differ in case, in word separators, or in the type suffix
// and zone label of Log Analytics.
func normalKey(key string) string {
	key, _, _ = strings.Cut(strings.ToLower(key), "[")
	key = strings.TrimSpace(key)
	if n := len(key); n > 2 && key[n-2] == '_' && strings.Contains("sdbtg", key[n-1:]) {
		key = key[:n-2]
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, key)
}

// IsColumn reports whether any form reads a column of that name.
func IsColumn(name string) bool { return nameIDs[normalKey(name)] != 0 }

// keyInfo is what a key, as spelled, means.
type keyInfo struct {
	raw string
	id  nameID
	// local marks a column whose label names a zone other than UTC.
	local bool
}

var utcLabel = regexp.MustCompile(`(?i)\[\s*utc\s*\]`)

func describeKey(key string) keyInfo {
	return keyInfo{raw: key, id: nameIDs[normalKey(key)], local: strings.Contains(key, "[") && !utcLabel.MatchString(key)}
}
