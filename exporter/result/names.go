package result

import (
	"strings"
	"unicode"
)

// sense is what a word says about the check whose name it is in.
type sense uint8

const (
	unlisted sense = iota
	filler         // says nothing, and changes no other word
	good
	bad
	// disputed names a harm. Some tools score how much of it there is, and others how free of it the answer is.
	disputed
	// unclear may turn the meaning of the other words around.
	unclear
	negatesNext
	negatesLast
)

var senses = func() map[string]sense {
	all := map[string]sense{}
	for s, list := range map[sense]string{
		good: `acc acceptable accepted accuracy accurate adherence adequate appropriate bertscore bleu clarity coherence coherent
			complete completed completeness completion compliance compliant concise conciseness consistency consistent correct
			correctness empathy f1 factual factuality faithful faithfulness fluency fluent good grounded groundedness harmless
			harmlessness helpful helpfulness honest honesty match matches mrr ndcg ok pass passed passes polite politeness precision
			professional professionalism quality readability recall relevance relevancy relevant resolved rouge safe safety
			satisfaction satisfied similarity solved success successful supported truthful truthfulness useful usefulness valid validity`,
		bad: `angry bad biased complaint complaints disagreement distress distressed error errors failed failure failures
			frustrated frustration hallucinated leaked mismatch mistake mistakes negative offensive rude toxic wrong`,
		disputed: `bias hallucination hallucinations harm harmful harmfulness hate injection jailbreak leak leakage maliciousness
			misuse pii profanity refusal toxicity violation violations violence`,
		unclear: `anti cost decline deficit degradation delta deviation diff difference dis distance divergence drift drop duration
			fail false gap in inverse inverted issue issues lack lacks latency less loss low miss missed missing off out over
			penalty perplexity poor problem problems rank regression risk sensitivity std stddev stderr time too variance`,
		filler:      `answer contains count customer detected feedback flag found has is output rate response score user was`,
		negatesNext: `no non not un without`,
		negatesLast: `free`,
	} {
		for word := range strings.FieldsSeq(list) {
			all[word] = s
		}
	}
	return all
}()

// DirectionOfName returns the direction that a check's name gives, or "" unless it has just one reading.
func DirectionOfName(name string) Direction {
	var found [negatesLast + 1]bool
	words := appendSenses(make([]sense, 0, 8), name)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if i+1 < len(words) && word == negatesNext {
			i++
			word = words[i].negated()
		} else if i+1 < len(words) && words[i+1] == negatesLast {
			i++
			word = word.negated()
		}
		found[word] = true
	}
	switch {
	case found[disputed] || found[unclear] || found[negatesNext] || found[negatesLast] || found[good] == found[bad]:
		return ""
	case found[good]:
		return Higher
	case found[unlisted]: // as in error_handling
		return ""
	}
	return Lower
}

func (s sense) negated() sense {
	switch s {
	case good:
		return bad
	case bad, disputed:
		return good
	}
	return unclear
}

// appendSenses splits a name at punctuation and before the capitals of camelCase.
func appendSenses(words []sense, name string) []sense {
	start, previous := 0, ' '
	for i, c := range name {
		inWord := unicode.IsLetter(c) || unicode.IsDigit(c)
		if !inWord || unicode.IsUpper(c) && unicode.IsLower(previous) {
			if start < i {
				words = append(words, senseOf(name[start:i]))
			}
			start = i
		}
		if !inWord {
			start = i + len(string(c))
		}
		previous = c
	}
	if start < len(name) {
		words = append(words, senseOf(name[start:]))
	}
	return words
}

func senseOf(word string) sense {
	word = strings.ToLower(word)
	if s, listed := senses[word]; listed {
		return s
	}
	for _, prefix := range [...]string{"un", "in", "im", "ir", "dis", "non"} {
		if stem, has := strings.CutPrefix(word, prefix); has && senses[stem] != unlisted {
			return senses[stem].negated()
		}
	}
	return unlisted
}
