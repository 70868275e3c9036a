package text_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice-gate/sluice/internal/text"
)

func TestQuantitiesAreInTheUsersUnits(t *testing.T) {
	for _, c := range [][4]string{
		// What the user wrote, what the cluster has, and how both read.
		{"512Gi", "24681184Ki", "512Gi", "23.5Gi"},
		{"1536Mi", "1073741823", "1.5Gi", "1023.9Mi"},
		{"1Ti", "24681184Ki", "1Ti", "23.5Gi"},
		{"1100Mi", "1Gi", "1100Mi", "1Gi"},
		{"30G", "24681184Ki", "30G", "25.2G"},
		{"900m", "2", "900m", "2000m"},
		{"2500m", "1930m", "2.5", "1.93"},
		{"4", "250m", "4", "250m"},
		{"17", "0", "17", "0"},
	} {
		written, has := resource.MustParse(c[0]), resource.MustParse(c[1])
		if own, other := text.Quantity(written), text.QuantityLike(has, written); own != c[2] || other != c[3] {
			t.Errorf("%s beside %s read %s and %s, want %s and %s", c[0], c[1], own, other, c[2], c[3])
		}
	}
}
