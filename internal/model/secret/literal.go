package secret

import (
	"regexp"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i)passw(or)?d|passphrase|(require|db_|user_|admin_)pass$|secret|token|(private|api|access)[_-]?key|credential`)
	// aboutName is the name of a setting that is about a secret, and does not contain one.
	aboutName = regexp.MustCompile(`(?i)(^secrets|tokens|[_.-]?(file|path|dir|url|uri|name|ttl|type|length|lifetime|header|endpoint|authentication|encryption))$`)
	setting   = regexp.MustCompile(`([\w.-]+)["']?[ \t]*[:=][ \t]*["']?([^\s"',;{}\[\]]*)`)
	// directive is a whole line of a name and a value, as in redis.conf.
	directive = regexp.MustCompile(`^\s*([\w.-]+)[ \t]+["']?([^\s"':=;]+)["']?;?\s*$`)
	// harmless values refer to something else, or are too plain to be secret.
	harmless = regexp.MustCompile(`(?i)^([$/~|>*&<%(#].*|\.\.?/.*|.{0,3}|true|false|null|none|required|optional|[0-9]{1,5}[a-z]?)$`)

	privateKey  = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----|AGE-SECRET-KEY-1[A-Z0-9]{20}`)
	accessToken = regexp.MustCompile(`\b(AKIA[A-Z0-9]{16}|gh[pousr]_\w{30}|github_pat_\w{30}|glpat-[\w-]{20}|xox[abpr]-[\w-]{20}|sk_live_\w{20}|cstoken_\w{20}|cspool\.[\w.-]{60})`)

	shapes = []struct {
		what    string
		pattern *regexp.Regexp
	}{
		{"a private key", privateKey},
		{"an access token", accessToken},
		{"an address with a password", regexp.MustCompile(`\w://[^\s/:@]*:[^\s/@$<%{][^\s/@]*@`)},
	}
)

// Literal is something in plain text that looks like a secret. It never contains the value.
type Literal struct {
	Line int
	What string
}

// FindLiterals looks through a file's text, and returns at most one finding for each line.
func FindLiterals(content string) (found []Literal) {
	for i, line := range strings.Split(content, "\n") {
		if what := literalIn(line); what != "" {
			found = append(found, Literal{i + 1, what})
		}
	}
	return found
}

func literalIn(line string) string {
	for _, shape := range shapes {
		if shape.pattern.MatchString(line) {
			return shape.what
		}
	}
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return ""
	}
	if m := directive.FindStringSubmatch(line); m != nil && namesOne(m[1]) && !harmless.MatchString(m[2]) {
		return "the value of " + m[1]
	}
	// Each search starts at the last value, which may itself be a setting: content: "password=x".
	for m := setting.FindStringSubmatchIndex(line); m != nil; m = setting.FindStringSubmatchIndex(line) {
		name, value, inVariable := line[m[2]:m[3]], line[m[4]:m[5]], strings.HasSuffix(line[:m[2]], "${")
		if namesOne(name) && !harmless.MatchString(value) && !inVariable {
			return "the value of " + name
		}
		line = line[m[4]:]
	}
	return ""
}

// namesOne reports whether a setting of this name would contain a secret.
func namesOne(name string) bool {
	return secretName.MatchString(name) && !aboutName.MatchString(name) && !strings.HasPrefix(name, "secrets.")
}
