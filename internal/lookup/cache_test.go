package lookup

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestListsComeInTrimmedPages(t *testing.T) {
	all, err := listTrimmed(func(options metav1.ListOptions) (runtime.Object, error) {
		if options.Limit != pageSize || options.ResourceVersion != "" {
			t.Errorf("asked for %+v", options)
		}
		page, _ := strconv.Atoi(options.Continue)
		list := &corev1.ConfigMapList{Items: []corev1.ConfigMap{{Data: map[string]string{"key": "value"}}}}
		if list.ResourceVersion = "7"; page < 2 {
			list.Continue = strconv.Itoa(page + 1)
		}
		return list, nil
	}, nil)
	if err != nil || len(all.Items) != 3 || all.ResourceVersion != "7" || strings.Contains(fmt.Sprint(all.Items), "value") {
		t.Errorf("got %v, %v", all, err)
	}
}
