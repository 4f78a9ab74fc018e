package stored

// ConvertList converts each item of a list.
func ConvertList[From, To any](from []From, one func(*From) To) []To {
	if from == nil {
		return nil
	}
	to := make([]To, len(from))
	for i := range from {
		to[i] = one(&from[i])
	}
	return to
}

// ConvertMap converts each value of a map. The result is never nil.
func ConvertMap[From, To any](from map[string]From, one func(From) To) map[string]To {
	to := make(map[string]To, len(from))
	for key, value := range from {
		to[key] = one(value)
	}
	return to
}
