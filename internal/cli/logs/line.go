package logs

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-gate/sluice/internal/rawjson"
)

// weight is how strongly a line speaks of a failure.
type weight int

const (
	// filler is a stack frame or a part of a usage text.
	filler weight = iota
	plain
	// suspicious has a word of failure, but no level that says so.
	suspicious
	failure
	fatal
)

type line struct {
	text string
	weight
}

var (
	frame = regexp.MustCompile(`^(goroutine \d+ |created by |[\w./*()\[\]-]+\(.*\)$|Traceback \(|During handling of|The above exception|` +
		`\[signal |exit status \d+$|Node\.js v\d|#\d+ |[ \t]*[\]})^~]+[,;]?$|stack backtrace:|note: run with|Stack trace:)`)
	// boilerplate is what launchers and frameworks say around every failure.
	boilerplate = regexp.MustCompile(`^npm (ERR!|error)( *$| +(code|errno|path|command|Exit status|Failed at|This is probably|A complete|` +
		`Lifecycle|\S+@\S+|/\S+)($|[ :]))|^[*=-]{8,}$|^APPLICATION FAILED TO START$|^(Description|Action):$`)
	usageStart = regexp.MustCompile(`(?i)^\s*(usage|synopsis)\b( of \S+)?(:|$| \S+ [\[<-])|^(available |global )?(flags|options|commands):$`)
	option     = regexp.MustCompile(`^\s*--?\w`)
	// announced matches a line that starts by calling itself an error, as one may even after a usage text.
	announced = regexp.MustCompile(`(?i)^(\S+:? )?(error|fatal|panic)\b ?:|^(unknown|unrecognized|invalid|missing|required) \w+`)
	crashed   = regexp.MustCompile(`^(panic: |fatal error: |Exception in thread |Caused by: |Unhandled exception|thread '.*' .*panicked)|` +
		`^([\w$]+\.)*\w*(Error|Exception)( \[\w+\])?(: |$)`)
	// level matches the level of a line in the usual formats: klog's, logfmt's, one in brackets, and a word in capitals.
	level = regexp.MustCompile(`^([IWEF])\d{4} \d\d:|\b(?:level|lvl|severity)="?(\w+)|\[(?i:(trace|debug|info|note|notice|warn|warning|` +
		`error|crit|alert|emerg|fatal))\s*\]|\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|ERR|SEVERE|CRITICAL|FATAL|PANIC)\b`)
	failureWords = regexp.MustCompile(`(?i)\b(error|fatal|exception|fail(ed|ure|s)?|can(no|')t|could( not|n't)|unable|denied|refused|` +
		`forbidden|unauthorized|not (found|set|permitted|defined|supported|allowed)|no such|does not exist|invalid|illegal|unknown|` +
		`unrecognized|undefined|missing|required|must|timed? ?out|in use|read-only|out of memory|no space|bad)\b`)
)

var levels = map[string]weight{
	"i": plain, "trace": plain, "debug": plain, "info": plain, "information": plain, "note": plain, "notice": plain,
	"w": suspicious, "warn": suspicious, "warning": suspicious,
	"e": failure, "err": failure, "error": failure, "severe": failure,
	"f": fatal, "crit": fatal, "critical": fatal, "alert": fatal, "emerg": fatal, "fatal": fatal, "panic": fatal, "dpanic": fatal,
}

// numberedLevels are those of pino and Bunyan.
var numberedLevels = map[string]string{"10": "trace", "20": "debug", "30": "info", "40": "warn", "50": "error", "60": "fatal"}

// weigh judges one line. InUsage is true if a usage text has begun, and no line of the program's own has come since.
func weigh(text string, inUsage bool) line {
	if l, ok := weighJSON(text); ok {
		return l
	}
	trimmed := strings.TrimSpace(text)
	named, hasLevel := levelOf(trimmed)
	switch indented := trimmed != text; {
	case trimmed == "" || boilerplate.MatchString(trimmed) || usageStart.MatchString(text):
		return line{trimmed, filler}
	case crashed.MatchString(text), indented && !inUsage && strings.HasPrefix(trimmed, "---> "):
		return line{trimmed, fatal}
	case announced.MatchString(text), indented && !inUsage && announced.MatchString(trimmed):
		return line{trimmed, max(named, failure)}
	case hasLevel && !indented && !option.MatchString(text) && (!inUsage || startsWithTime(trimmed)):
		return line{trimmed, named}
	case indented, inUsage && !startsWithTime(trimmed), option.MatchString(text) && !failureWords.MatchString(text), frame.MatchString(text):
		return line{trimmed, filler}
	case failureWords.MatchString(text):
		return line{trimmed, suspicious}
	}
	return line{trimmed, plain}
}

var timestamp = regexp.MustCompile(`^(\[|time="?|ts=|[IWEF])?\d{4}[-/ ]\d\d`)

func startsWithTime(text string) bool { return timestamp.MatchString(text) }

// levelOf looks only near the start, where a logger puts the level.
func levelOf(text string) (weight, bool) {
	const reach = 100
	match := level.FindStringSubmatch(text[:min(len(text), reach)])
	if match == nil {
		return filler, false
	}
	w, ok := levels[strings.ToLower(strings.Join(match[1:], ""))]
	return w, ok
}

// weighJSON judges a line of a structured log. It puts the message and the error first, and drops the stack trace.
func weighJSON(text string) (line, bool) {
	var fields map[string]jsontext.Value
	if !strings.HasPrefix(text, "{") || rawjson.Unmarshal([]byte(text), &fields) != nil {
		return line{}, false
	}
	take := func(keys ...string) (value string) {
		for _, key := range keys {
			if raw, ok := fields[key]; ok && value == "" {
				value = textOf(raw)
			}
			delete(fields, key)
		}
		return value
	}
	name, message := take("level", "severity", "lvl", "levelname", "log.level", "@l", "s"), take("msg", "message", "@m", "@mt", "event")
	cause := take("error", "err", "exception", "error.message", "exc_info", "@x", "stack_trace")
	take("time", "ts", "t", "timestamp", "@timestamp", "@t", "caller", "stacktrace", "stack", "pid", "hostname")
	name = cmp.Or(numberedLevels[name], name)
	l := line{text, levels[strings.ToLower(name)]}
	if l.weight == filler {
		if l.weight = plain; cause != "" || failureWords.MatchString(message) {
			l.weight = suspicious
		}
	}
	if message+cause != "" {
		l.text = strings.Join(nonEmpty(name, message, cause), ": ") + otherFields(fields)
	}
	return l, true
}

// textOf returns a field as text. Of an error that is an object or has a stack trace, that is its message.
func textOf(raw jsontext.Value) string {
	var text string
	var object struct {
		Message string `json:"message"`
	}
	switch {
	case rawjson.Unmarshal(raw, &text) == nil:
	case rawjson.Unmarshal(raw, &object) == nil && object.Message != "":
		text = object.Message
	default:
		return string(raw)
	}
	if !strings.Contains(strings.TrimSpace(text), "\n") {
		return strings.TrimSpace(text)
	}
	return strings.Join(pick(strings.Split(text, "\n")), " | ")
}
