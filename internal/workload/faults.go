package workload

import (
	"cmp"
	"fmt"
)

// Fault is a mistake that shows in the object alone. The rule that it names reports it.
type Fault struct {
	// Rule is the rule's name; empty means invalid.
	Rule  string
	Field string
	// Subject identifies the fault across an UPDATE that reorders lists; empty means the field and the message.
	Subject string
	// Message gives the cause and the way out.
	Message string
	// Warning is true for a fault that never denies.
	Warning bool
}

// Faults collects the faults of an object, or of a part of it.
type Faults []Fault

// Add records a fault for the invalid rule. An empty subject stands for the field and the message.
func (f *Faults) Add(field, subject, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	*f = append(*f, Fault{Field: field, Subject: cmp.Or(subject, field+" "+message), Message: message})
}

// Within turns the faults of a part into those of the whole, by putting the part's field and scope before their own.
func (f Faults) Within(field, scope string) Faults {
	for i := range f {
		f[i].Field, f[i].Subject = field+f[i].Field, scope+f[i].Subject
	}
	return f
}
