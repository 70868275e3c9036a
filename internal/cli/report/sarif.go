package report

import (
	"errors"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/internal/cli/text"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/validate"
)

var ruleSummaries = map[string]string{
	validate.Invalid:           "A reference, annotation or field that Sluice cannot act on",
	validate.MountRepeated:     "Two mounts of one container at one path",
	validate.MountBroken:       "Mounts with which the container cannot start, or that turn a file into a directory",
	validate.MountHidesFile:    "A mount, item or projected source that hides a key",
	validate.ReferenceMissing:  "A ConfigMap, Secret, key or claim that is absent and not optional",
	validate.DependencyCycle:   "Objects that wait for each other",
	validate.DependencyMissing: "A dependency that does not exist",
	validate.DependencyFailed:  "A dependency that has failed for good",
	validate.DatasetMissing:    "A Dataset that does not exist",
	validate.DatasetLocked:     "A Dataset that has a conflicting holder or a manual lock",
	validate.DatasetUndeclared: "A mount of a Dataset's claim that no lock covers",
	validate.HoldRisk:          "A setting with which holding the Pods can hurt",
	validate.HelmRisk:          "An Operation that Helm will not wait for, or whose teardown helm uninstall will break",
	validate.RestartIgnored:    "A ConfigMap of a pool that restartOnConfigChange does not follow",
	validate.SpecBroken:        "A fault within an object of another operator",
	validate.Unchecked:         "A look-up that failed, so that something was not checked",
}

// object is a JSON object of a SARIF 2.1.0 log.
type object = map[string]any

func writeSARIF(to io.Writer, r *Report) error {
	rules, results, notifications := []object{}, []object{}, []object{}
	for _, name := range validate.Names {
		rules = append(rules, object{"id": name, "shortDescription": object{"text": ruleSummaries[name]}})
	}
	for _, f := range r.Findings {
		name := f.Namespace + "/" + f.Object
		location := object{"logicalLocations": []object{{"name": f.Name, "fullyQualifiedName": name, "kind": "resource"}}}
		if f.File != "" {
			location["physicalLocation"] = physicalLocation(f.File, f.Line)
		}
		results = append(results, object{
			"ruleId": f.Rule, "ruleIndex": slices.Index(validate.Names, f.Rule), "level": f.Level,
			"message": message(f.Object + ": " + f.Field + ": " + f.Message), "locations": []object{location},
			"partialFingerprints": object{"subject/v1": ref.Digest(name + " " + f.Subject)},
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
