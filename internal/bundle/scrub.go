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

// sensitiveWords has a part of each such name.
var sensitiveWords = []string{"pass", "pwd", "secret", "token", "credential", "key"}

// pattern is tried only on text that has one of its hints in lower case, which spares most of a log.
type pattern struct {
	*regexp.Regexp
	hints []string
}

func newPattern(expression string, hints ...string) pattern {
	return pattern{regexp.MustCompile(expression), hints}
}

var privateKey = newPattern(`(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))`)

// patterns find secrets in a line. The group "secret" is removed, and searched for everywhere else.
// A group "name" must not be a reference.
var patterns = []pattern{
	// A password may hold "@", so the credentials of a URL end at the last.
	newPattern(`://[^/\s:"']*:(?P<secret>[^\s"/]+)@`, "://"),
	// One with a "/" that was not escaped makes a bad URL, which is just what ends up in a bundle. Digits before the "/" are a port.
	newPattern(`://[^/\s:"'[]*:(?P<secret>[^\s"/]*[^\s"/0-9][^\s"/]*/[^\s"]*)@`, "://"),
	newPattern(`://(?P<secret>[^/\s:"']+)@`, "://"),
	// Whoever has the URL of an installation can fetch the DPU's credentials.
	newPattern(`/install/[a-z0-9-]+/[a-z0-9.-]+/(?P<secret>[\w-]{16,})/`, "/install/"),
	newPattern(`://[^\s"'?]+\?(?P<secret>[^\s"'\\]*[^\s"'\\:,.;)])`, "://"),
	newPattern(`\b(?:Bearer|Basic) (?P<secret>[\w.~+/-]{8,}=*)`, "bearer ", "basic "),
	newPattern(`(?P<secret>\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`, "eyj"),
	// A hash of crypt(3), a bootstrap token, and a token of Vault.
	newPattern(`(?P<secret>\$(?:1|5|6|y|2[aby])\$[\w./$=]{8,})`, "$"),
	newPattern(`(?:^|[^\w.-])(?P<secret>[a-z0-9]{6}\.[a-z0-9]{16})(?:$|[^\w.-])`, "."),
	newPattern(`(?P<secret>\bhv[sbr]\.[\w-]{20,})`, "hvs.", "hvb.", "hvr."),
	// name="value", "name": "value" and the same within a JSON string; then name=value and --name value.
	newPattern(`(?i)(?P<name>`+sensitive+`)\\"\s*:\s*\\"(?P<secret>.+?)\\"`, sensitiveWords...),
	newPattern(`(?i)(?P<name>`+sensitive+`)\s*=\s*\\"(?P<secret>.+?)\\"`, sensitiveWords...),
	newPattern(`(?i)(?P<name>`+sensitive+`)["']?\s*[:=]\s*"(?P<secret>(?:[^"\\\n]|\\.)+)"`, sensitiveWords...),
	newPattern(`(?i)(?P<name>`+sensitive+`)["']?\s*[:=]\s*'(?P<secret>[^'\n]+)'`, sensitiveWords...),
	newPattern(`(?i)(?P<name>`+sensitive+`)=(?P<secret>[^\s"'\\]+)`, sensitiveWords...),
	newPattern(`(?i)--(?P<name>`+sensitive+`) (?P<secret>[^\s"'\\-][^\s"'\\]*)`, sensitiveWords...),
	// After "name: " a plain word with more behind it is a sentence, such as "wrong password: the BMC refused it".
	newPattern(`(?i)(?P<name>`+sensitive+`): +(?P<secret>[^\s"'\\]*[^\s"'\\a-z,.:;][^\s"'\\]*)`, sensitiveWords...),
	newPattern(`(?im)(?P<name>`+sensitive+`): +(?P<secret>[^\s"'\\]+)(?:$|["\\])`, sensitiveWords...),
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
	if strings.Contains(text, "PRIVATE KEY") {
		text = s.replace(privateKey, text)
	}
	var clean strings.Builder
	for line := range strings.Lines(text) {
		lower := strings.ToLower(line)
		for _, p := range patterns {
			if slices.ContainsFunc(p.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
				line = s.replace(p, line)
			}
		}
		clean.WriteString(line)
	}
	return clean.String()
}

func (s *scrubber) replace(p pattern, text string) string {
	secret, name := 2*p.SubexpIndex("secret"), 2*p.SubexpIndex("name")
	var clean strings.Builder
	done := 0
	for _, at := range p.FindAllStringSubmatchIndex(text, -1) {
		if name > 0 && (isReference(text[at[name]:at[name+1]]) || strings.HasSuffix(text[:at[name]], "--from-file=")) {
			continue
		}
		s.learn(text[at[secret]:at[secret+1]])
		clean.WriteString(text[done:at[secret]] + redacted)
		done = at[secret+1]
	}
	return clean.String() + text[done:]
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
