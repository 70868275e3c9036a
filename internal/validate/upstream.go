package validate

// upstreamRules are the rules that apply to other operators' kinds alone.
func upstreamRules(*input) []Finding { return nil }
