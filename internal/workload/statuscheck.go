package workload

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
)

// FromStatusCheck returns the view of one StatusCheck.
func FromStatusCheck(object *v1alpha1.StatusCheck) *Workload {
	w := New(ref.StatusCheck, object)
	w.Object = object
	w.Faults = CheckSpecFaults("spec", &object.Spec)
	return w
}

// CheckLimits are a check's numbers, with the defaults filled in.
type CheckLimits struct {
	Interval, Timeout time.Duration
	// Duration and Failures are zero for no limit.
	Duration            time.Duration
	Successes, Failures int64
	Records             int
}

// LimitsOf returns the numbers of a spec that the API server may not have defaulted.
func LimitsOf(spec *v1alpha1.StatusCheckSpec) CheckLimits {
	var duration, failures int32 = 600, 0
	if spec.Mode == v1alpha1.CheckContinuous {
		duration, failures = 0, 3
	}
	return CheckLimits{
		Interval:  time.Duration(ptr.Deref(spec.IntervalSeconds, 10)) * time.Second,
		Timeout:   time.Duration(ptr.Deref(spec.TimeoutSeconds, 1)) * time.Second,
		Duration:  time.Duration(ptr.Deref(spec.DurationSeconds, duration)) * time.Second,
		Successes: int64(ptr.Deref(spec.SuccessThreshold, 1)),
		Failures:  int64(ptr.Deref(spec.FailureThreshold, failures)),
		Records:   int(ptr.Deref(spec.RecordsHistoryLimit, 100)),
	}
}

var (
	statusCodes = regexp.MustCompile(`^([2-5]\d\d)(?:-([2-5]\d\d))?$`)
	headerName  = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	hostHeader  = regexp.MustCompile(`^[\w.:\[\]-]+$`)
)

// StatusCodes returns the lowest and highest code that a check's statusCode accepts. A 1xx is never a final answer.
func StatusCodes(text string) (low, high int, ok bool) {
	match := statusCodes.FindStringSubmatch(cmp.Or(text, "200-299"))
	if match == nil {
		return 0, 0, false
	}
	low, _ = strconv.Atoi(match[1])
	high, _ = strconv.Atoi(cmp.Or(match[2], match[1]))
	return low, high, low <= high
}

// RefuseHost says why a check's url may not be probed. It returns "" if it may, or if there is no host to probe.
// An allowed entry is a host, for any port, or host:port.
func RefuseHost(rawURL string, allowed []string) string {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" {
		return ""
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
	// EqualFold alone takes some letters of other scripts for ASCII ones.
	if ascii := !strings.ContainsFunc(address, func(r rune) bool { return r > unicode.MaxASCII }); ascii {
		for _, entry := range allowed {
			if strings.EqualFold(strings.Trim(entry, "[]"), u.Hostname()) || strings.EqualFold(entry, address) {
				return ""
			}
		}
	}
	return ref.Plain(u.Host) + " is not in Sluice's --check-allow-hosts, so it is never probed; use service and port, or ask whoever runs Sluice to add it"
}

// CheckSpecFaults returns what is wrong with the check spec at field. It repeats the CRD's limits, for files.
func CheckSpecFaults(field string, spec *v1alpha1.StatusCheckSpec) []Fault {
	f := &checkFaults{field: field}
	f.oneOf("mode", string(spec.Mode), string(v1alpha1.CheckUntilPassed), string(v1alpha1.CheckContinuous))
	f.numbers(spec)
	h := &spec.HTTP
	if h.URL != "" {
		f.url(h)
	} else {
		f.service(h)
	}
	f.oneOf("http.scheme", h.Scheme, "HTTP", "HTTPS")
	f.oneOf("http.method", h.Method, "GET", "HEAD", "POST")
	f.headers(h.Headers)
	if _, _, ok := StatusCodes(h.StatusCode); !ok {
		f.add("http.statusCode", `%s is not a status code from 200 to 599 or a rising range of them; write it like "200" or "200-299"`,
			ref.Quote(h.StatusCode))
	}
	return f.found
}

type checkFaults struct {
	field string
	found []Fault
}

func (f *checkFaults) add(field, format string, args ...any) {
	f.found = append(f.found, Fault{Field: f.field + "." + field, Message: fmt.Sprintf(format, args...)})
}

func (f *checkFaults) oneOf(field, value string, allowed ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		f.add(field, "%s is not supported; use one of %s", ref.Quote(value), strings.Join(allowed, ", "))
	}
}

func (f *checkFaults) numbers(spec *v1alpha1.StatusCheckSpec) {
	before := len(f.found)
	positive := func(field string, value *int32) {
		if value != nil && *value < 1 {
			f.add(field, "%d is too small; use 1 or more, or leave it out", *value)
		}
	}
	positive("intervalSeconds", spec.IntervalSeconds)
	positive("timeoutSeconds", spec.TimeoutSeconds)
	positive("successThreshold", spec.SuccessThreshold)
	positive("failureThreshold", spec.FailureThreshold)
	positive("durationSeconds", spec.DurationSeconds)
	limits := LimitsOf(spec)
	if len(f.found) == before && spec.Mode != v1alpha1.CheckContinuous {
		// Probes start at 0, interval, 2*interval and so on, and none starts once the duration has ended.
		if fit := int64((limits.Duration + limits.Interval - 1) / limits.Interval); fit < limits.Successes {
			f.add("successThreshold", "the check can never pass, as %d probes %d s apart do not fit in %d s; raise durationSeconds, or lower this or intervalSeconds",
				limits.Successes, limits.Interval/time.Second, limits.Duration/time.Second)
		}
	}
	if limits.Records < 0 || limits.Records > v1alpha1.MaxCheckRecords {
		f.add("recordsHistoryLimit", "%d is out of range; use 0 to %d", limits.Records, v1alpha1.MaxCheckRecords)
	}
}

func (f *checkFaults) service(h *v1alpha1.HTTPCheck) {
	switch {
	case h.Service == "":
		f.add("http.service", "the check has nothing to probe; set service and port, or url")
	case len(validation.IsDNS1123Label(h.Service)) > 0:
		f.add("http.service", "%s is not the name of a Service; name one of this namespace, without dots", ref.Quote(h.Service))
	case h.Port == nil:
		f.add("http.port", "the port is missing; give the number or name of a port of service/%s", h.Service)
	}
	switch {
	case h.Port == nil:
	case h.Port.Type == intstr.Int && len(validation.IsValidPortNum(h.Port.IntValue())) > 0:
		f.add("http.port", "%d is not a port; use 1 to 65535, or the port's name", h.Port.IntVal)
	case h.Port.Type == intstr.String && len(validation.IsDNS1123Label(h.Port.StrVal)) > 0:
		f.add("http.port", "%s is not the name of a port; use the name or number that the Service gives it", ref.Quote(h.Port.StrVal))
	}
	if _, err := url.ParseRequestURI(h.Path); h.Path != "" && (err != nil || h.Path[0] != '/' || strings.ContainsAny(h.Path, " #")) {
		f.add("http.path", "%s is not a path; start it with a slash, and percent-encode blanks, # and %%", ref.Quote(h.Path))
	}
}

func (f *checkFaults) url(h *v1alpha1.HTTPCheck) {
	// The url is not repeated in a message, as it may hold a password.
	u, err := url.Parse(h.URL)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.Contains(h.URL, " "):
		f.add("http.url", "this is not an HTTP URL; write it like https://host:port/path")
	case u.User != nil:
		f.add("http.url", "a user or password in the URL is not supported; send an Authorization header")
	case u.Port() != "" && len(validation.IsValidPortNum(int(intstr.Parse(u.Port()).IntVal))) > 0:
		f.add("http.url", "%s is not a port; use 1 to 65535", ref.Plain(u.Port()))
	case h.Service != "" || h.Port != nil || cmp.Or(h.Path, "/") != "/" || h.Scheme == "HTTPS" && u.Scheme != "https":
		f.add("http.url", "url replaces service, port, path and scheme; remove either them or url")
	}
}

func (f *checkFaults) headers(headers []v1alpha1.HTTPHeader) {
	for i, h := range headers {
		field := fmt.Sprintf("http.headers[%d]", i)
		switch {
		case !headerName.MatchString(h.Name):
			f.add(field+".name", "%s is not a header name; use letters, digits and dashes", ref.Quote(h.Name))
		case slices.ContainsFunc(headers[:i], func(other v1alpha1.HTTPHeader) bool { return strings.EqualFold(other.Name, h.Name) }):
			f.add(field+".name", "%s is set twice; join the values with a comma", ref.Plain(h.Name))
		case strings.ContainsFunc(h.Value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
			f.add(field+".value", "the value has a line break or another control character; remove it")
		case strings.EqualFold(h.Name, "Host") && !hostHeader.MatchString(h.Value):
			f.add(field+".value", "%s is not a host; write it like api.example or api.example:8080", ref.Quote(h.Value))
		}
	}
}
