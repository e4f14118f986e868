package bundle

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// redacted stands where something was removed.
const redacted = "REDACTED"

// shortestSecret keeps a short value, which would match by chance, from being searched for in other text.
const shortestSecret = 6

// sensitive is a name that says that its value is secret.
const sensitive = `[\w.-]*(?:passw(?:or)?d|passphrase|_pass|pwd|secret|token|credential|(?:api|access|private|activation|auth|license)[_-]?key)[\w.-]*`

var (
	sensitiveName = regexp.MustCompile(`(?i)^` + sensitive + `$`)
	// reference is a name whose value only says where a secret is.
	reference = regexp.MustCompile(`(?i)(?:name|ref|secret|path|file|ttl)s?$`)
)

// patterns find secrets in text. The group "secret" is removed, and searched for everywhere else.
// A group "name" must not be a reference.
var patterns = []*regexp.Regexp{
	regexp.MustCompile(`(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))`),
	// A password may hold "@", so the credentials of a URL end at the last.
	regexp.MustCompile(`://[^/\s:"']*:(?P<secret>[^\s"/]+)@`),
	regexp.MustCompile(`://(?P<secret>[^/\s:"']+)@`),
	regexp.MustCompile(`://[^\s"'?]+\?(?P<secret>[^\s"'\\]*[^\s"'\\:,.;)])`),
	regexp.MustCompile(`\b(?:Bearer|Basic) (?P<secret>[\w.~+/-]{8,}=*)`),
	regexp.MustCompile(`(?P<secret>\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
	// A hash of crypt(3), a bootstrap token, and a token of Vault.
	regexp.MustCompile(`(?P<secret>\$(?:1|5|6|y|2[aby])\$[\w./$=]{8,})`),
	regexp.MustCompile(`(?:^|[^\w.-])(?P<secret>[a-z0-9]{6}\.[a-z0-9]{16})(?:$|[^\w.-])`),
	regexp.MustCompile(`(?P<secret>\bhv[sbr]\.[\w-]{20,})`),
	// name="value", "name": "value" and the same within a JSON string; then name=value and --name value.
	regexp.MustCompile(`(?i)(?P<name>` + sensitive + `)\\"\s*:\s*\\"(?P<secret>.+?)\\"`),
	regexp.MustCompile(`(?i)(?P<name>` + sensitive + `)\s*=\s*\\"(?P<secret>.+?)\\"`),
	regexp.MustCompile(`(?i)(?P<name>` + sensitive + `)["']?\s*[:=]\s*"(?P<secret>(?:[^"\\\n]|\\.)+)"`),
	regexp.MustCompile(`(?i)(?P<name>` + sensitive + `)["']?\s*[:=]\s*'(?P<secret>[^'\n]+)'`),
	regexp.MustCompile(`(?i)(?P<name>` + sensitive + `)=(?P<secret>[^\s"'\\]+)`),
	regexp.MustCompile(`(?i)--(?P<name>` + sensitive + `) (?P<secret>[^\s"'\\-][^\s"'\\]*)`),
	// After "name: " a plain word with more behind it is a sentence, such as "wrong password: the BMC refused it".
	regexp.MustCompile(`(?i)(?P<name>` + sensitive + `): +(?P<secret>[^\s"'\\]*[^\s"'\\a-z,.:;][^\s"'\\]*)`),
	regexp.MustCompile(`(?im)(?P<name>` + sensitive + `): +(?P<secret>[^\s"'\\]+)(?:$|["\\])`),
}

// scrubber removes secrets from text, and remembers them, so that a copy in a place that looks harmless goes too.
type scrubber struct {
	secrets map[string]bool
}

func newScrubber() *scrubber { return &scrubber{secrets: map[string]bool{}} }

func (s *scrubber) learn(secret string) {
	if len(secret) < shortestSecret || strings.Contains(secret, redacted) {
		return
	}
	s.secrets[secret] = true
	if plain, err := url.PathUnescape(secret); err == nil && len(plain) >= shortestSecret {
		s.secrets[plain] = true
	}
}

// text removes what the patterns find.
func (s *scrubber) text(text string) string {
	for _, pattern := range patterns {
		secret, name := 2*pattern.SubexpIndex("secret"), 2*pattern.SubexpIndex("name")
		var clean strings.Builder
		done := 0
		for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if name > 0 && isReference(text[at[name]:at[name+1]]) {
				continue
			}
			s.learn(text[at[secret]:at[secret+1]])
			clean.WriteString(text[done:at[secret]] + redacted)
			done = at[secret+1]
		}
		text = clean.String() + text[done:]
	}
	return text
}

// isReference reports whether a name in free text only points at a secret. One that ends in "secret"
// is taken to hold it, unlike a field of an API, unless it is for pulling images.
func isReference(name string) bool {
	name = strings.ToLower(name)
	return reference.MatchString(name) && (!strings.HasSuffix(name, "secret") || strings.Contains(name, "pull"))
}

// remover returns a function that removes every secret that has been learned so far.
func (s *scrubber) remover() func(string) string {
	var pairs []string
	// The longest first, since one may contain another.
	for _, secret := range slices.SortedFunc(maps.Keys(s.secrets), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, secret, redacted)
	}
	return strings.NewReplacer(pairs...).Replace
}
