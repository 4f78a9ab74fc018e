package alertmanager

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/testenv"
)

// scriptedMail is a mail server for one connection, which stops answering at a
// command. It tells all that it heard once the client has hung up.
func scriptedMail(t *testing.T, hangAt string) (port string, heard <-chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	replies := map[string]string{"": "220 hello", "EHLO": "250-hello\r\n250 AUTH PLAIN", "AUTH": "235 fine", "DATA": "354 go on", "QUIT": "221 bye"}
	state := make(chan string, 1)
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		var all strings.Builder
		lines, inData := bufio.NewReader(io.TeeReader(conn, &all)), false
		for line := ""; err == nil; line, err = lines.ReadString('\n') {
			command, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			if inData && command != "." {
				continue
			} else if inData = command == "DATA"; command == hangAt {
				break
			}
			fmt.Fprint(conn, cmp.Or(replies[command], "250 fine"), "\r\n")
		}
		_, _ = io.Copy(io.Discard, lines)
		state <- all.String()
	}()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port, state
}

func mailOnce(t *testing.T, smarthost, settings string, timeout time.Duration) outcome {
	r := newRig(t)
	r.embed(`
global: {smtp_smarthost: '` + smarthost + `', smtp_from: qualm@localhost}
route: {receiver: a}
receivers: [{name: a, email_configs: [{to: team@example.org, text: hello, html: hello, headers: {subject: hello}, ` + settings + `}]}]
`)
	return r.send(r.loaded.integrations["a"][0], message{}, timeout)
}

func TestAnAttemptHangsUpOnAMailServerThatHangs(t *testing.T) {
	for name, c := range map[string]struct {
		hangAt, settings string
		want             incident.DeliveryStatus
	}{
		"no greeting":  {"", "require_tls: false", incident.DeliveryUnknown},
		"no handshake": {"", "force_implicit_tls: true", incident.DeliveryUnknown},
		"no receipt":   {".", "require_tls: false", incident.DeliveryUnknown},
		"no goodbye":   {"QUIT", "require_tls: false", incident.DeliverySent},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			port, heard := scriptedMail(t, c.hangAt)
			if o := mailOnce(t, "127.0.0.1:"+port, c.settings, 2*time.Second); o.status != c.want {
				t.Errorf("got %+v, want %s", o, c.want)
			}
			testenv.WaitFor(t, "the end of the connection", func() bool { return len(heard) > 0 })
		})
	}
}

func TestAMailPasswordGoesUnencryptedOnlyToLocalhost(t *testing.T) {
	t.Parallel()
	// net/smtp goes by the name, so this other spelling of loopback stands for a remote server.
	for host, sent := range map[string]bool{"127.0.0.1": true, "[::ffff:7f00:1]": false} {
		port, heard := scriptedMail(t, "never")
		o := mailOnce(t, host+":"+port, "require_tls: false, auth_username: u, auth_password: p", time.Minute)
		if strings.Contains(<-heard, "AUTH") != sent || (o.status == incident.DeliverySent) != sent {
			t.Errorf("%s: got %+v", host, o)
		}
	}
}

func TestMailChecksTheServersOwnName(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // whose certificate is for 127.0.0.1, and not for localhost
	defer issuer.Close()
	trust := testenv.WriteFile(t, t.TempDir(), "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	for _, implicit := range []bool{false, true} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &envelope{inbox: &inbox{}}, nil }))
		server.TLSConfig = (&tls.Config{Certificates: issuer.TLS.Certificates})
		if implicit {
			listener = tls.NewListener(listener, server.TLSConfig)
		}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { _ = server.Close() })
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		for host, want := range map[string]incident.DeliveryStatus{"127.0.0.1": incident.DeliverySent, "localhost": incident.DeliveryFailed} {
			settings := fmt.Sprintf("force_implicit_tls: %t, tls_config: {ca_file: '%s'}", implicit, trust)
			if o := mailOnce(t, host+":"+port, settings, time.Minute); o.status != want {
				t.Errorf("%s with implicit TLS %t: got %+v", host, implicit, o)
			}
		}
	}
	port, _ := scriptedMail(t, "never")
	contains(t, mailOnce(t, "localhost:"+port, "require_tls: true", time.Minute).err, `"localhost:`+port+`" does not advertise`)
}

func TestATelegramServerThatHangsIsLeftInTime(t *testing.T) {
	t.Parallel()
	port, _ := scriptedMail(t, "")
	r := newRig(t)
	r.embed(`{route: {receiver: a}, receivers: [{name: a, telegram_configs: [{api_url: 'http://127.0.0.1:` + port + `', bot_token: t, chat_id: 1, message: hello}]}]}`)
	if o := r.send(r.loaded.integrations["a"][0], message{}, 50*time.Millisecond); o.status != incident.DeliveryUnknown {
		t.Errorf("got %+v", o)
	}
	if timeout := r.loaded.file.Receivers[0].TelegramConfigs[0].Timeout; timeout != time.Minute {
		t.Errorf("its connection ends after %s", timeout)
	}
}
