package validate

// operationRules are the rules that apply to Operation alone.
func operationRules(*input) []Finding { return nil }
