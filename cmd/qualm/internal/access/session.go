package access

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"time"
)

// Author returns the name that timelines show for the caller: its token's, or else the one that it gives.
func (c *Caller) Author(given string) string { return cmp.Or(c.Name, given, "anonymous") }

// NewSession returns what a browser keeps in place of a secret. Browsers send a
// cookie to every port of a host, so the secret itself must not be in one. A
// session needs no storage, holds on every replica, and ends with its secret.
func NewSession(secret string, ends time.Time) string {
	return sign(sha256.Sum256([]byte(secret)), strconv.FormatInt(ends.Unix(), 10))
}

func sign(key digest, ends string) string {
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte(ends))
	return ends + "." + hex.EncodeToString(mac.Sum(nil))
}

// IdentifySession returns whose session this is, or nil.
func (k *Keys) IdentifySession(session string) *Caller {
	ends, _, _ := strings.Cut(session, ".")
	now := time.Now()
	if seconds, err := strconv.ParseInt(ends, 10, 64); err != nil || seconds < now.Unix() {
		return nil
	}
	for _, key := range k.reread(now.Add(-cacheTTL)).keys {
		if hmac.Equal([]byte(sign(key.digest, ends)), []byte(session)) {
			return key.caller
		}
	}
	return nil
}
