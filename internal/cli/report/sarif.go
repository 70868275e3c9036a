package report

import (
	"errors"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
)

// object is a JSON object of a SARIF 2.1.0 log.
type object = map[string]any

func writeSARIF(to io.Writer, r *Report) error {
	rules, results, notifications := []object{}, []object{}, []object{}
	for _, rule := range validate.Rules {
		rules = append(rules, object{"id": rule.Name, "shortDescription": object{"text": rule.Summary}})
	}
	for _, f := range r.Findings {
		name := f.Namespace + "/" + f.Object
		location := object{"logicalLocations": []object{{"name": f.Name, "fullyQualifiedName": name, "kind": "resource"}}}
		if f.File != "" {
			location["physicalLocation"] = physicalLocation(f.File, f.Line)
		}
		results = append(results, object{
			"ruleId": f.Rule, "ruleIndex": validate.Rules.Index(f.Rule), "level": f.Level,
			"message": message(f.Object + ": " + f.Field + ": " + f.Message), "locations": []object{location},
			"partialFingerprints": object{"subject/v1": text.Digest(name + " " + f.Subject)},
		})
	}
	for _, err := range r.Errors {
		notification := object{"level": Error, "message": message(err.Error())}
		if inFile := (*manifest.Error)(nil); errors.As(err, &inFile) {
			notification["locations"] = []object{{"physicalLocation": physicalLocation(inFile.File, inFile.Line)}}
		}
		notifications = append(notifications, notification)
	}
	return encode(to, object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "sluice", "rules": rules}},
			"invocations": []object{{"executionSuccessful": len(r.Errors) == 0, "toolExecutionNotifications": notifications}},
			"results":     results,
		}},
	})
}

// messageEscapes keeps a user's text from being interpreted: in a SARIF message, "[text](target)" is a link and "{0}" a placeholder.
var messageEscapes = strings.NewReplacer("](", "] (", "{", "{{", "}", "}}")

func message(plain string) object { return object{"text": messageEscapes.Replace(text.Line(plain))} }

func physicalLocation(file string, line int) object {
	location := object{"artifactLocation": object{"uri": uri(file)}}
	if line > 0 {
		location["region"] = object{"startLine": line}
	}
	return location
}

func uri(file string) string {
	u := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if file == manifest.Stdin {
		u.Path = "stdin"
	} else if filepath.IsAbs(file) {
		u.Scheme, u.Path = "file", "/"+strings.TrimPrefix(u.Path, "/")
	}
	return u.String()
}
