package pool

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/text"
)

// ReadsFile reports whether one of the pool's ports comes from its config file.
func (p Pool) ReadsFile() bool {
	return slices.ContainsFunc(p.Ports, func(port v1alpha1.PoolPort) bool { return port.FromConfig != "" })
}

// ReadPorts returns the ports with the numbers that a properties file gives them. An error names the key and the way out.
func ReadPorts(declared []v1alpha1.PoolPort, file []byte) ([]v1alpha1.PoolPort, error) {
	values, err := readProperties(file)
	if err != nil {
		return nil, err
	}
	ports := slices.Clone(declared)
	for i := range ports {
		port := &ports[i]
		if value, ok := values.Get(port.FromConfig); ok && port.FromConfig != "" {
			if port.Port, err = parsePort(strings.TrimSpace(value)); err != nil {
				return nil, fmt.Errorf("%s is %w", text.Safe(port.FromConfig), err)
			}
		} else if port.Port == 0 {
			return nil, fmt.Errorf("%s is not set; set it, or give the port %s a number", text.Safe(port.FromConfig), port.Name)
		}
		if j := slices.IndexFunc(ports[:i], sameNumber(*port)); j >= 0 {
			return nil, fmt.Errorf("%s and %s are both %d; change one of them", source(ports[j]), source(*port), port.Port)
		}
	}
	return ports, nil
}

func sameNumber(a v1alpha1.PoolPort) func(v1alpha1.PoolPort) bool {
	return func(b v1alpha1.PoolPort) bool {
		return a.Port == b.Port && protocol(a.Protocol) == protocol(b.Protocol)
	}
}

func source(port v1alpha1.PoolPort) string {
	if port.FromConfig != "" {
		return text.Safe(port.FromConfig)
	}
	return "the port " + port.Name
}

func parsePort(value string) (int32, error) {
	number, err := strconv.ParseInt(value, 10, 32)
	switch {
	case err == nil && len(validation.IsValidPortNum(int(number))) == 0:
		return int32(number), nil
	case err == nil || errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s, which is out of range; write a number from 1 to 65535", text.Safe(value))
	case strings.ContainsAny(value, "#!"):
		return 0, fmt.Errorf("%s, which is not a number; put the comment on a line of its own", text.Quote(value))
	case strings.ContainsAny(value, `"'`):
		return 0, fmt.Errorf("%s, which is not a number; remove the quotes", text.Quote(value))
	}
	return 0, fmt.Errorf("%s, which is not a number; write one from 1 to 65535", text.Quote(value))
}

var (
	// The library does not continue a line that ends in CRLF, and would take a no-break space for part of a key.
	plainBlanks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")
	// Java takes a line such as "=====" for an empty key. The library refuses it.
	emptyKey = regexp.MustCompile(`(?m)^[ \t\f]*[=:]`)
)

func readProperties(file []byte) (*properties.Properties, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil || slices.Contains(decoded, 0) {
		return nil, errors.New("it is not text; save it as UTF-8")
	}
	cleaned := emptyKey.ReplaceAllLiteralString(plainBlanks.Replace(string(decoded)), `\==`) + "\n"
	values, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(cleaned))
	if err != nil {
		return nil, fmt.Errorf(`it cannot be read (%w); write a backslash as \\`, err)
	}
	return values, nil
}
