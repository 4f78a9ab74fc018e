package formats

// isRagas detects Ragas by the columns of its samples, old or new, or by the names of its metrics.
func isRagas(s shape) bool {
	return !s.hasAny("subject", "score", "check") && (s.has("userinput") || s.has("question", "contexts") ||
		s.hasAny("faithfulness", "answerrelevancy", "contextprecision", "contextrecall"))
}

// readRagas reads a table with a column for each metric. Ragas writes NaN, and
// so an empty cell, where its judge failed.
func readRagas(in *input, l *layout) error {
	return (&tableReader{in: in, noScore: "Ragas gave no score, which means that its judge failed"}).read(l.table)
}
