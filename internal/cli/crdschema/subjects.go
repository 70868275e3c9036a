package crdschema

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-gate/sluice/internal/text"
)

var (
	inPool  = regexp.MustCompile(`^(spec\.pools\[\d+\])\.(?:((?:ports|configMaps)\[\d+\])(.*)|(.*))$`)
	inCheck = regexp.MustCompile(`^(spec\.checks\[\d+\])\.(.*)$`)
)

// subject identifies a fault. It names an entry of a list by its name, so that it survives a reordered list.
// Code scanning and baselines store a digest of it, so each of these forms must stay as it is from one release to the next.
func (c checked) subject(path, message string, cause field.ErrorType) string {
	name := func(entry string) string {
		name, _ := c.at(entry + ".name").value.(string)
		return text.Cut(name, 253)
	}
	check := inCheck.FindStringSubmatch(path)
	if p := c.at(path); cause == field.ErrorTypeNotSupported {
		message = text.Quote(fmt.Sprint(p.value)) + " is not a choice; write " + anyOf(p.choices())
		if c.kind == "StatusCheck" || check != nil && check[2] != "onFailure" {
			message = text.Quote(fmt.Sprint(p.value)) + " is not supported; use one of " + strings.Join(p.choices(), ", ")
		}
	}
	switch pool := inPool.FindStringSubmatch(path); {
	case check != nil && check[2] == "name" && cause == field.ErrorTypeDuplicate:
		return "spec.checks " + name(check[1]) + " another check is named " + name(check[1]) + "; rename one"
	case check != nil && !strings.HasPrefix(check[2], "spec.") && cause == field.ErrorTypeNotSupported:
		return "spec.checks " + name(check[1]) + " " + message
	case check != nil:
		return "spec.checks " + name(check[1]) + "." + check[2] + " " + message
	case pool == nil:
		return path + " " + message
	case pool[4] == "name" && cause == field.ErrorTypeDuplicate:
		return "pool " + name(pool[1]) + " repeated"
	case strings.HasPrefix(pool[2], "ports"):
		return "pool " + name(pool[1]) + " port " + name(pool[1]+"."+pool[2]) + pool[3]
	case pool[2] != "":
		return "pool " + name(pool[1]) + " configMap " + name(pool[1]+"."+pool[2]) + strings.TrimPrefix(pool[3], ".name")
	default:
		return "pool " + name(pool[1]) + " " + pool[4]
	}
}
