package record

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Free text from a service can quote a URL with its SAS, a connection string or a command line.
// It is cleaned on its way into a fact, and into the stored record.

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

// lazyRegexp compiles a pattern when it is first used. The large ones would add a millisecond to the start of every command.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// secretPatterns are applied in order. Each replacement keeps the text around the secret.
var secretPatterns = []struct {
	pattern     func() *regexp.Regexp
	replacement string
}{
	{lazyRegexp(`\beyJ[\w-]+\.[\w-]+\.[\w-]*`), hidden}, // a JSON web token
	{lazyRegexp(`[A-Za-z0-9+/]{86}==`), hidden},         // a storage or Batch account's key
	{lazyRegexp(`(\w://)[^\s/?"]*@`), "$1"},
	{lazyRegexp(`(\w://[^\s?"]*)\?[^\s";]*`), "$1"},
	{lazyRegexp(`(?i)\b(bearer\s+|authorization["']?\s*[=:]\s*["']?\w+ +)[^\s"';,]+`), "${1}" + hidden},
	{lazyRegexp(`(?i)(\b` + secretName + `\\?["']?\s*[=:]\s*\\?")[^"]+`), "${1}" + hidden},
	{lazyRegexp(`(?i)(\b` + secretName + `["']?\s*[=:]\s*')[^']+`), "${1}" + hidden},
	{lazyRegexp(`(?i)(\b` + secretName + `["']?\s*[=:]\s*)[^\s"';\\][^\s";]*`), "${1}" + hidden},
	{lazyRegexp(`(?i)((?:^|\s)--?` + secretName + `\s+)(?:"[^"]*"|'[^']*'|\S+)`), "${1}" + hidden},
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
		text = secret.pattern().ReplaceAllString(text, secret.replacement)
	}
	return text
}

// formulaText matches a formula's comments, and its strings with the variable that each is assigned to.
var formulaText = regexp.MustCompile(`(?:\w+\s*=\s*)?(?:"[^"\n]*"?|'[^'\n]*'?)|(?:\w+:)?//.*|(?s:/\*.*?(?:\*/|$))`)

func cleanMessage(text string) string { return shortened(withoutSecrets(text), maxMessage) }

// cleanFormula leaves the code alone, in which "token = 5" is no secret.
func cleanFormula(text string) string {
	return shortened(formulaText.ReplaceAllStringFunc(text, withoutSecrets), maxFormula)
}

func shortened(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// cleanText is free text without its secrets, plain and as JSON.
type cleanText struct {
	plain, json string
}

var (
	cleanMessages = NewCache[cleanText]()
	cleanFormulas = NewCache[cleanText]()
)

// FreeText reads a field without the secrets in it, and has Kept store it so. An object or a list is passed over.
func (o *Object) FreeText(f *Field) string { return o.cleaned(f, cleanMessages, cleanMessage) }

// Formula is FreeText for an autoscale formula.
func (o *Object) Formula(f *Field) string { return o.cleaned(f, cleanFormulas, cleanFormula) }

func (o *Object) cleaned(f *Field, cache Cache[cleanText], clean func(string) string) string {
	v := o.find(f)
	if v.absent() || !v.isScalar() {
		return ""
	}
	if !v.isString() {
		return shortened(o.Text(f), maxMessage)
	}
	text := cache.Get(o, v.json(), func() cleanText {
		plain := clean(shortened(validText(trimmed(v.bytes())), maxSearched))
		return cleanText{plain: plain, json: jsonString(plain)}
	})
	r := o.reader
	r.cleaned = append(r.cleaned, text)
	m := v.member()
	m.read = true
	m.cleaned = int32(len(r.cleaned))
	return text.plain
}

// unsafeName matches the name of an error's value that may be a secret or a command line.
var unsafeName = lazyRegexp(`(?i)passw|passphrase|pwd|secret|token|key|credential|signature|authorization|connection.?string|` +
	`command|cmd|argument|environment|(^|[^e])script|(^|[^a-z])(sig|sas|pass|auth|args|env)([^a-z]|$)|(?-i:S(as|AS)|^sas[A-Z])`)
