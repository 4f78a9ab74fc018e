package jsonscan

// CutStrings returns data with each string cut to its first limit bytes, where an escape
// counts as one. If no string is longer, it returns data itself.
func CutStrings(data []byte, limit int) []byte {
	if len(data) <= limit {
		return data
	}
	var cut []byte
	done := 0 // how much of data is in cut, or is left out of it
	for at := 0; at < len(data); at++ {
		if data[at] != '"' {
			continue
		}
		kept := skipString(data, at+1, limit)
		at = skipString(data, kept, len(data))
		if at > kept {
			cut, done = append(cut, data[done:kept]...), at
		}
	}
	if done == 0 {
		return data
	}
	return append(cut, data[done:]...)
}

// skipString moves on within a string by a number of bytes or escapes, or to its closing quote.
func skipString(data []byte, at, count int) int {
	for ; count > 0 && at < len(data) && data[at] != '"'; count-- {
		switch {
		case data[at] != '\\':
			at++
		case at+1 < len(data) && data[at+1] == 'u':
			at += len(`\u0000`)
		default:
			at += len(`\n`)
		}
	}
	return min(at, len(data))
}
