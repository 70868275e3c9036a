package logs

import (
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-gate/sluice/internal/text"
)

const (
	// mostQuoted and longestQuote bound an excerpt.
	mostQuoted   = 8
	longestQuote = 400
	// reach is how many of a program's own lines before its end may have the cause.
	reach = 300
)

// Excerpt returns the lines of a log that most probably say why its program failed or waits, in their order. They are cut short and
// escaped. With an error, it returns the excerpt of what it could read.
func Excerpt(log io.Reader) ([]string, error) {
	all, err := read(log)
	binaries := 0
	for i := range all {
		var binary bool
		if all[i], binary = clean(all[i]); binary {
			binaries++
		}
	}
	if binaries > 2 { // Binary output has short stretches that look like text by chance.
		all = slices.DeleteFunc(all, func(line string) bool { return !words.MatchString(line) })
	}
	quotes := pick(all)
	for i, quote := range quotes {
		quotes[i] = text.Cut(text.Line(strings.ReplaceAll(shorten(quote), "\t", " ")), 2*longestQuote)
	}
	if len(quotes) == 0 && binaries > 0 {
		quotes = []string{"(binary output)"}
	}
	return quotes, err
}

var words = regexp.MustCompile(`[A-Za-z]{4}:? [A-Za-z]{2}|^\s*[A-Za-z]{4}[ -~]{12,}$`)

// pick chooses the weightiest of the last lines, the lines that say where a crash was, and the last that the program wrote.
func pick(texts []string) (quotes []string) {
	lines, own := weighAll(texts)
	own = own[max(len(own)-reach, 0):]
	if len(own) == 0 {
		// Nothing but a usage text or indented lines: the start of the one, or the end of the others, is the best there is.
		quotes = nonEmpty(textsOf(lines)...)
		if start := slices.IndexFunc(quotes, usageStart.MatchString); start >= 0 {
			return quotes[start:min(start+2, len(quotes))]
		}
		return quotes[max(len(quotes)-3, 0):]
	}
	chosen, said := map[int]bool{}, map[string]bool{}
	// choose takes up to the given number of the last lines that weigh enough, and that do not repeat another.
	choose := func(among []int, least weight, most int) {
		for _, i := range slices.Backward(among) {
			if gist := digits.ReplaceAllString(lines[i].text, ""); most > 0 && len(chosen) < mostQuoted && lines[i].weight >= least && !said[gist] {
				chosen[i], said[gist], most = true, true, most-1
				for _, j := range companions(texts, i) {
					if len(chosen) < mostQuoted {
						chosen[j] = true
					}
				}
			}
		}
	}
	const recent, lastWords = 20, 2
	choose(own[len(own)-1:], plain, 1)
	choose(own, fatal, 2)
	// Where the end names a failure, one from long before is probably another matter.
	near := own[max(len(own)-recent, 0):]
	if !slices.ContainsFunc(near, func(i int) bool { return lines[i].weight >= failure }) {
		near = own
	}
	if choose(near, failure, 3); lines[own[len(own)-1]].weight < fatal {
		choose(own[max(len(own)-recent, 0):], suspicious, 2)
	}
	if len(chosen) < 3 && lines[own[len(own)-1]].weight < fatal {
		choose(own[max(len(own)-1-lastWords, 0):], plain, lastWords)
	}
	for _, i := range slices.Sorted(maps.Keys(chosen)) {
		quotes = append(quotes, lines[i].text)
	}
	return quotes
}

var digits = regexp.MustCompile(`\b\d{1,4}[-/:.]\d[\d:./TZ+,-]*|\b\d{1,3}\b`)

// weighAll also returns the positions of the lines that are no filler.
func weighAll(texts []string) (lines []line, own []int) {
	inUsage := false
	for i, t := range texts {
		inUsage = inUsage || usageStart.MatchString(t)
		l := weigh(t, inUsage)
		// A program that reports its error after the usage text does so in its last line, set apart from the options.
		if inUsage && i >= len(texts)-2 && i > 0 && l.text == t && !option.MatchString(t) && !usageStart.MatchString(t) &&
			failureWords.MatchString(t) {
			l.weight = max(l.weight, suspicious)
		}
		if i >= 2 && texts[i-2] == "Description:" && l.weight > filler { // Spring Boot's report
			l.weight = fatal
		}
		if lines = append(lines, l); l.weight > filler {
			own, inUsage = append(own, i), inUsage && !startsWithTime(l.text)
		}
	}
	return lines, own
}

var (
	goLocation = regexp.MustCompile(`^\t\S+\.go:\d+`)
	goRuntime  = regexp.MustCompile(`/src/runtime/|^\truntime/`)
	// prose is an indented sentence that goes on with the line above, unlike a stack frame.
	prose          = regexp.MustCompile(`^\s+[A-Z][a-z]+( \w+){2}`)
	pythonLocation = regexp.MustCompile(`^  File ".*", line \d+`)
)

// companions returns the lines without which the one at i says too little: where a panic or a Python exception was raised, or
// what follows a colon or goes on with the sentence.
func companions(texts []string, i int) (more []int) {
	const nearby = 12
	switch t := texts[i]; {
	case strings.HasPrefix(t, "panic: "):
		// A panic that was recovered and raised again has its first place below the frame of panic.
		trace := texts[i:min(i+2*nearby, len(texts))]
		for j := max(slices.IndexFunc(trace, func(t string) bool { return strings.HasPrefix(t, "panic(") }), 0); j < len(trace); j++ {
			if goLocation.MatchString(trace[j]) && !goRuntime.MatchString(trace[j]) {
				return []int{i + j}
			}
		}
	case strings.HasSuffix(t, ":") || strings.Contains(t, "validation error"), i+1 < len(texts) && prose.MatchString(texts[i+1]):
		for j := i + 1; j < min(i+nearby, len(texts)) && len(more) < 2; j++ {
			next := strings.TrimSpace(texts[j])
			if boilerplate.MatchString(next) || usageStart.MatchString(next) || next == "" && len(more) > 0 {
				break
			} else if next != "" {
				more = append(more, j)
			}
		}
	default:
		for j := i - 1; j >= max(i-4, 0) && strings.HasPrefix(texts[j], "  "); j-- {
			if pythonLocation.MatchString(texts[j]) {
				return []int{j}
			}
		}
	}
	return more
}

// shorten keeps both ends of a long line, since wrapped errors have their cause last.
func shorten(quote string) string {
	if len(quote) <= longestQuote {
		return quote
	}
	const head = longestQuote * 2 / 5
	return text.Cut(quote, head) + " " + strings.ToValidUTF8(quote[len(quote)-(longestQuote-head):], "")
}

func textsOf(lines []line) (texts []string) {
	for _, l := range lines {
		texts = append(texts, l.text)
	}
	return texts
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(t string) bool { return t == "" })
}

// otherFields formats the short fields of a structured line, which often name the file or the setting that is at fault.
func otherFields(fields map[string]jsontext.Value) (formatted string) {
	const longestField = 120
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if value := fields[key]; len(value) <= longestField && len(formatted) < 2*longestField {
			formatted += " " + key + "=" + string(value)
		}
	}
	return formatted
}
