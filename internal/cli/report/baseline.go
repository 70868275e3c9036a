package report

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-gate/sluice/internal/rawjson"
)

// Baseline counts the findings of an earlier check. It knows a finding by what it is about, and not by its file, line or wording.
type Baseline map[identity]int

// identity includes the level, so that a warning which has become an error is new.
type identity struct {
	rule, fingerprint string
	level             Level
}

// ReadBaseline reads what an earlier check has printed as JSON or as SARIF.
func ReadBaseline(from io.Reader) (Baseline, error) {
	const wayOut = "write it with check -o json or -o sarif"
	var earlier struct {
		Findings []struct {
			Rule        string `json:"rule"`
			Level       Level  `json:"level"`
			Fingerprint string `json:"fingerprint"`
		} `json:"findings"`
		Runs []struct {
			Results []struct {
				Rule         string            `json:"ruleId"`
				Level        Level             `json:"level"`
				Fingerprints map[string]string `json:"partialFingerprints"`
			} `json:"results"`
		} `json:"runs"`
	}
	// Windows PowerShell saves a command's output in UTF-16.
	if err := json.UnmarshalRead(transform.NewReader(from, unicode.BOMOverride(unicode.UTF8.NewDecoder())), &earlier); err != nil {
		return nil, fmt.Errorf("this is not the output of a check (%s); %s", rawjson.Explain(err), wayOut)
	}
	if earlier.Findings == nil && earlier.Runs == nil {
		return nil, errors.New("this has no list of findings; " + wayOut)
	}
	b := Baseline{}
	for _, f := range earlier.Findings {
		b[identity{f.Rule, f.Fingerprint, f.Level}]++
	}
	for _, run := range earlier.Runs {
		for _, result := range run.Results {
			b[identity{result.Rule, result.Fingerprints[fingerprintKey], result.Level}]++
		}
	}
	for id := range b {
		if id.fingerprint == "" {
			return nil, errors.New("a finding has no fingerprint; " + wayOut)
		}
	}
	return b, nil
}

// Take reports whether the baseline has a finding, and uses that entry up, so that one more of the same is new. B may be nil.
func (b Baseline) Take(f *Finding) bool {
	id := identity{f.Rule, f.Fingerprint, f.Level}
	if b[id] == 0 {
		return false
	}
	b[id]--
	return true
}
