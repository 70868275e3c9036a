package change

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/review"
)

// compare finds out, with no dry run, what applying an object does.
func (c *Change) compare(ctx context.Context, o *Object) error {
	switch err := c.get(ctx, o); {
	case errors.Is(err, errUnread):
		o.Action, o.mayExist = review.NotCompared, true
		o.Edit.Fields = slices.DeleteFunc([]string{"data", "stringData"}, func(field string) bool { return o.file[field] == nil })
		return nil
	case err != nil || o.storedJSON == nil:
		return err
	case alwaysRecreated(o.file):
		o.mayExist = true
		return nil
	}
	var stored map[string]any
	var managed struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	if err := cmp.Or(kjson.Unmarshal(o.storedJSON, &stored), rawjson.Unmarshal(o.storedJSON, &managed)); err != nil {
		return err
	}
	stored["apiVersion"], stored["kind"] = o.file["apiVersion"], o.file["kind"] // The items of a list have none.
	delete(rawjson.Object(stored).Child("metadata"), "managedFields")
	m, err := merge(stored, o.file, managed.Metadata.ManagedFields)
	if err != nil {
		return err
	}
	asStored := withoutUnstored(m.object)
	immutable := immutableEdits(o.Ref.Kind, stored, asStored, m.evidence)
	if len(immutable) > 0 && recreatedIfRefused(o.file) {
		o.mayExist = true
		return nil
	}
	o.stored, o.next, o.Refused = stored, m.object, append(o.Refused, immutable...)
	if o.noteEdits(edits(stored, asStored, m.evidence)); o.Action == review.Unchanged {
		if o.settled = m.whole || len(edits(stored, asStored, evidence{})) == 0; o.settled {
			o.next = stored
		}
	}
	return nil
}

func (o *Object) noteEdits(fields []string) {
	o.Edit.Fields, o.Action = fields, review.Updated
	if len(o.Edit.Fields) == 0 {
		o.Action = review.Unchanged
	}
	for i, field := range o.Edit.Fields {
		if key, ok := strings.CutPrefix(field, "data"); ok && o.file["stringData"] != nil && o.file["data"] == nil {
			o.Edit.Fields[i] = "stringData" + key
		}
	}
}
