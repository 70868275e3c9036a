package validate

// poolSetRules are the rules that apply to PoolSet alone.
func poolSetRules(*input) []Finding { return nil }
