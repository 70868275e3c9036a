package validate

// statusCheckRules are the rules that apply to StatusCheck alone.
func statusCheckRules(*input) []Finding { return nil }
