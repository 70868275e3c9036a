package text

import (
	"math"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
)

var units = map[resource.Format]struct {
	step     float64
	suffixes []string
}{
	resource.BinarySI:  {1024, []string{"", "Ki", "Mi", "Gi", "Ti", "Pi"}},
	resource.DecimalSI: {1000, []string{"", "k", "M", "G", "T", "P"}},
}

// Quantity formats an amount that the user wrote. The API server turns 1.5Gi into 1536Mi, and this turns it back.
func Quantity(q resource.Quantity) string {
	if number, suffix := scaled(q, q.Format); number == math.Round(number*10)/10 {
		return strconv.FormatFloat(number, 'f', -1, 64) + suffix
	}
	return q.String()
}

// QuantityLike formats an amount in the units of one that the user wrote, as in 23.5Gi beside 512Gi. It rounds down, so that
// what is too little never looks like enough.
func QuantityLike(q, like resource.Quantity) string {
	if thousandths := like.MilliValue(); thousandths%1000 != 0 && thousandths < 1000 {
		return strconv.FormatInt(q.MilliValue(), 10) + "m"
	}
	number, suffix := scaled(q, like.Format)
	if suffix != "" {
		number = math.Floor(number*10) / 10
	}
	return strconv.FormatFloat(number, 'f', -1, 64) + suffix
}

// scaled returns an amount in the largest unit of a format that it reaches. Less than 1 is in thousandths.
func scaled(q resource.Quantity, format resource.Format) (number float64, suffix string) {
	if q.Sign() > 0 && q.CmpInt64(1) < 0 {
		return float64(q.MilliValue()), "m"
	}
	family, number := units[format], math.Round(q.AsApproximateFloat64()*1000)/1000
	for i := 1; i < len(family.suffixes) && number >= family.step; i++ {
		number, suffix = number/family.step, family.suffixes[i]
	}
	return number, suffix
}
