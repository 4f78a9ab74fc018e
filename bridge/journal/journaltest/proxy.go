package journaltest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// Proxy is a TCP proxy in front of Redis that can delay, cut or drop its replies.
type Proxy struct {
	// Address is where the client connects.
	Address string

	t     testing.TB
	proxy *toxiproxy.Proxy
}

// NewProxy starts a Proxy that forwards everything.
func NewProxy(t testing.TB, upstream string) *Proxy {
	t.Helper()
	proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "redis", "127.0.0.1:0", upstream)
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Stop)
	return &Proxy{Address: proxy.Listen, t: t, proxy: proxy}
}

func (p *Proxy) add(kind, attributes string) {
	p.t.Helper()
	if _, err := p.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type":%q,"stream":"downstream","attributes":{%s}}`, kind, attributes))); err != nil {
		p.t.Fatal(err)
	}
}

// LoseReplies lets commands through and swallows their replies. Mend then breaks the connections.
func (p *Proxy) LoseReplies() { p.add("timeout", `"timeout":0`) }

// CutAfter breaks each connection once it has carried so many bytes of replies.
func (p *Proxy) CutAfter(bytes int) { p.add("limit_data", fmt.Sprint(`"bytes":`, bytes)) }

// Delay holds each reply back.
func (p *Proxy) Delay(d time.Duration) { p.add("latency", fmt.Sprint(`"latency":`, d.Milliseconds())) }

// Mend removes all faults.
func (p *Proxy) Mend() { p.proxy.Toxics.ResetToxics(context.Background()) }
