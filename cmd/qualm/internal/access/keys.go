package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// cacheTTL is how long a secret goes on working after it has left its file.
const cacheTTL = 100 * time.Millisecond

// Caller is who makes a request.
type Caller struct {
	// Name is empty where no token is configured; such a caller may do everything.
	Name     string
	Scopes   []Scope
	Projects []string
}

// Anyone is the caller of a server with no tokens.
var Anyone = &Caller{Scopes: []Scope{Admin}}

// HasScope reports whether the caller has a scope.
func (c *Caller) HasScope(scope Scope) bool {
	return slices.Contains(c.Scopes, scope) || slices.Contains(c.Scopes, Admin)
}

// HasProject reports whether a project is one of the caller's.
func (c *Caller) HasProject(project string) bool {
	return c == Anyone || slices.Contains(c.Projects, project)
}

// Keys identifies callers by their secrets. It rereads the secrets' files as they change.
type Keys struct {
	tokens  []Token
	keySet  atomic.Pointer[keySet]
	reading sync.Mutex
}

type keySet struct {
	read time.Time
	keys map[digestPrefix]key
}

type digestPrefix [sha256.Size / 2]byte

type key struct {
	digest digest
	caller *Caller
}

// NewKeys returns the keys of tokens that have been validated.
func NewKeys(tokens []Token) *Keys {
	k := &Keys{tokens: tokens}
	k.keySet.Store(&keySet{})
	return k
}

// Required reports whether callers need a token.
func (k *Keys) Required() bool { return len(k.tokens) > 0 }

// Identify returns who holds a secret, or nil.
func (k *Keys) Identify(secret string) *Caller {
	if !k.Required() {
		return Anyone
	}
	if secret == "" {
		return nil
	}
	presented, now := sha256.Sum256([]byte(secret)), time.Now()
	if known := k.keySet.Load(); now.Sub(known.read) < cacheTTL {
		if caller := known.find(&presented); caller != nil {
			return caller
		}
	}
	return k.reread(now).find(&presented) // the secret may be a new one
}

// find looks a digest up by its first half, which reveals nothing about a secret, and
// compares the whole in constant time.
func (r *keySet) find(presented *digest) *Caller {
	known := r.keys[digestPrefix(presented[:])]
	if subtle.ConstantTimeCompare(presented[:], known.digest[:]) == 0 {
		return nil
	}
	return known.caller
}

// reread returns keys that were read after the given time. Concurrent callers share one read.
func (k *Keys) reread(after time.Time) *keySet {
	k.reading.Lock()
	defer k.reading.Unlock()
	if known := k.keySet.Load(); known.read.After(after) {
		return known
	}
	fresh := &keySet{read: time.Now(), keys: map[digestPrefix]key{}}
	for i := range k.tokens {
		token := &k.tokens[i]
		caller := &Caller{token.Name, token.Scopes, token.Projects}
		digests, _ := token.digests() // removing the file revokes the token
		for _, d := range digests {
			fresh.keys[digestPrefix(d[:])] = key{d, caller}
		}
	}
	k.keySet.Store(fresh)
	return fresh
}
