package adapter

import (
	"regexp"
	"strings"
	"unicode"
)

// field is a value that a form reads, under any of its names.
type field struct {
	name   string
	number uint8
}

const maxFields = 1 << 8

// use says that a key is a name of a field. Of those that a record has, the one of the lowest rank wins.
type use struct {
	field *field
	rank  int
}

var (
	// uses is by normalKey.
	uses       = map[string][]use{}
	fieldCount int
)

// named declares a field. The first name that a record has wins.
func named(names ...string) *field {
	if fieldCount++; fieldCount > maxFields {
		panic("adapter: more fields than maxFields")
	}
	f := &field{name: names[0], number: uint8(fieldCount - 1)}
	for rank, name := range names {
		uses[normalKey(name)] = append(uses[normalKey(name)], use{f, rank})
	}
	return f
}

// Fields that several systems share.
var (
	fID                   = named("id")
	fName                 = named("name")
	fType                 = named("type")
	fState                = named("state")
	fProperties           = named("properties")
	fStartTime            = named("startTime")
	fEndTime              = named("endTime")
	fVMSize               = named("vmSize")
	fError                = named("error")
	fCode                 = named("code")
	fMessage              = named("message")
	fErrors               = named("resizeErrors", "errors")
	fScaleSettings        = named("scaleSettings")
	fAutoScale            = named("autoScale")
	fMinNodes             = named("minNodeCount", "minimumNodeCount", "min_instances")
	fMaxNodes             = named("maxNodeCount", "maximumNodeCount", "max_instances")
	fProvisioningState    = named("provisioningState")
	fAllocationState      = named("allocationState")
	fAllocationTransition = named("allocationStateTransitionTime")
)

// normalKey makes keys equal that differ in case, in word separators, or in the type suffix
// and zone label of Log Analytics.
func normalKey(key string) string {
	key, _, _ = strings.Cut(strings.ToLower(key), "[")
	key = strings.TrimSpace(key)
	if n := len(key); n > 2 && (key[n-2] == '_' || key[n-2] == ' ') && strings.ContainsAny(key[n-1:], "sdbtg") {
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
func IsColumn(name string) bool { return uses[normalKey(name)] != nil }

// keyInfo is what a key, as spelled, means.
type keyInfo struct {
	raw  string
	uses []use
	// local marks a column whose label names a zone other than UTC.
	local bool
	// words has the last few values of this key, as spelled and in lower case.
	words [][2]string
	// normal is the normalKey of raw, and quoted is raw as a message shows it.
	normal, quoted string
}

// lower returns a value in lower case. Most keys take only a few, which a short search finds faster than a map.
func (k *keyInfo) lower(value []byte) string {
	const remembered = 8
	for i := range k.words {
		if k.words[i][0] == string(value) {
			return k.words[i][1]
		}
	}
	word := [2]string{string(value), strings.ToLower(string(value))}
	if len(value) <= maxName {
		k.words = append(k.words[:min(len(k.words), remembered-1)], word)
	}
	return word[1]
}

var utcLabel = regexp.MustCompile(`(?i)\[\s*utc\s*\]`)

func describeKey(key string) keyInfo {
	normal := normalKey(key)
	local := strings.Contains(key, "[") && !utcLabel.MatchString(key)
	return keyInfo{raw: key, uses: uses[normal], local: local, normal: normal, quoted: quote(key)}
}
