package adapter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// Free text from a service can quote a URL with its SAS, a connection string or a command line.
// It passes through a cleaner on its way into a fact, and into the stored record.

const hidden = "(hidden)"

// The bounds on free text, in bytes. Batch takes no formula of more than 8 KB.
const (
	maxMessage = 2 << 10
	maxFormula = 16 << 10
	// maxSearched bounds the work that one text can cause.
	maxSearched = 4 * maxFormula
)

// secretName matches a name that is given a secret, such as AccountKey or sig.
const secretName = `(?:[\w-]*(?:password|passwd|passphrase|secret)[\w-]*|` +
	`[\w-]*(?:pwd|token|key|credentials?|signature|authorization|connection_?string)|(?:\w+_)?(?:sig|sas|pass))`

// secretPatterns are applied in order. Each replacement keeps the text around the secret.
var secretPatterns = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`\beyJ[\w-]+\.[\w-]+\.[\w-]*`), hidden}, // a JSON web token
	{regexp.MustCompile(`[A-Za-z0-9+/]{86}==`), hidden},         // a storage or Batch account's key
	{regexp.MustCompile(`(\w://)[^\s/?"]*@`), "$1"},
	{regexp.MustCompile(`(\w://[^\s?"]*)\?[^\s";]*`), "$1"},
	{regexp.MustCompile(`(?i)\b(bearer\s+|authorization["']?\s*[=:]\s*["']?\w+ +)[^\s"';,]+`), "${1}" + hidden},
	{regexp.MustCompile(`(?i)(\b` + secretName + `\\?["']?\s*[=:]\s*\\?")[^"]+`), "${1}" + hidden},
	{regexp.MustCompile(`(?i)(\b` + secretName + `["']?\s*[=:]\s*')[^']+`), "${1}" + hidden},
	{regexp.MustCompile(`(?i)(\b` + secretName + `["']?\s*[=:]\s*)[^\s"';\\][^\s";]*`), "${1}" + hidden},
	{regexp.MustCompile(`(?i)((?:^|\s)--?` + secretName + `\s+)(?:"[^"]*"|'[^']*'|\S+)`), "${1}" + hidden},
}

// secretHints are in lower case. A text with none of them matches no secretPattern, which saves the search.
var secretHints = []string{
	"://", "bearer", "pass", "pwd", "secret", "token", "key", "credential", "sig", "sas", "authorization", "connection", "eyj", "==",
}

func withoutSecrets(text string) string {
	lower := strings.ToLower(text)
	if !slices.ContainsFunc(secretHints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		return text
	}
	for _, secret := range secretPatterns {
		text = secret.pattern.ReplaceAllString(text, secret.replacement)
	}
	return text
}

// formulaText matches a formula's comments, and its strings with the variable that each is assigned to.
var formulaText = regexp.MustCompile(`(?:\w+\s*=\s*)?(?:"[^"\n]*"?|'[^'\n]*'?)|(?:\w+:)?//.*|(?s:/\*.*?(?:\*/|$))`)

// cleaner is a way to make free text fit to be stored.
type cleaner uint8

const (
	asMessage cleaner = iota + 1
	// asFormula leaves the code alone, in which "token = 5" is no secret.
	asFormula
)

func (c cleaner) clean(text string) string {
	text = shortened(validText(text), maxSearched)
	if c == asFormula {
		return shortened(formulaText.ReplaceAllStringFunc(text, withoutSecrets), maxFormula)
	}
	return shortened(withoutSecrets(text), maxMessage)
}

func shortened(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// maxCleaned bounds the cache of cleaned texts, which are longer than those of the other caches.
const maxCleaned = 1 << 10

// cleaned reads a field of free text, and has kept store it in the same form. An object or a list is passed over.
func (o *object) cleaned(f *field, c cleaner) string {
	v := o.find(f)
	if v.absent() || v.member().kind >= objectValue {
		return ""
	}
	if !v.isString() {
		return shortened(o.text(f), maxMessage)
	}
	m := v.member()
	m.read, m.cleaner = true, c
	return v.cleaned()
}

func (v value) cleaned() string {
	r, c := v.o.r, v.member().cleaner
	key := xxh3.Hash128Seed(v.json(), hashSeed+uint64(c))
	text, known := r.cleanTexts[key]
	if !known {
		if len(r.cleanTexts) >= maxCleaned {
			clear(r.cleanTexts)
		}
		text = c.clean(string(trimmed(v.bytes())))
		r.cleanTexts[key] = text
	}
	return text
}

// unsafeName matches the name of an error's value that may be a secret or a command line.
var unsafeName = regexp.MustCompile(`(?i)passw|passphrase|pwd|secret|token|key|credential|signature|authorization|connection.?string|` +
	`command|cmd|argument|environment|(^|[^e])script|(^|[^a-z])(sig|sas|pass|auth|args|env)([^a-z]|$)|(?-i:S(as|AS)|^sas[A-Z])`)
