package api

import (
	"cmp"
	"mime"
	"net/http"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

const (
	otlpPrefix   = "/v1/"
	otlpProtobuf = "application/x-protobuf"
	otlpJSON     = "application/json"
)

// otlpSignal is what differs between logs and traces.
type otlpSignal struct {
	read   func([]byte, formats.OTLPEncoding, formats.Options, func(*result.Result) error) (formats.Rejected, error)
	answer func(formats.Rejected) otlpAnswer
}

type otlpAnswer interface {
	MarshalProto() ([]byte, error)
	MarshalJSON() ([]byte, error)
}

var otlpLogs = otlpSignal{
	read: formats.ReadOTLPLogs,
	answer: func(rejected formats.Rejected) otlpAnswer {
		answer := plogotlp.NewExportResponse()
		answer.PartialSuccess().SetRejectedLogRecords(int64(rejected.Count))
		answer.PartialSuccess().SetErrorMessage(rejected.Reason)
		return answer
	},
}

var otlpTraces = otlpSignal{
	read: formats.ReadOTLPTraces,
	answer: func(rejected formats.Rejected) otlpAnswer {
		answer := ptraceotlp.NewExportResponse()
		answer.PartialSuccess().SetRejectedSpans(int64(rejected.Count))
		answer.PartialSuccess().SetErrorMessage(rejected.Reason)
		return answer
	},
}

func (c *call) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(c.Header.Get("Content-Type")) // a malformed one is none
	return mediaType
}

func postOTLP(signal otlpSignal) func(*call) error {
	return func(c *call) error {
		options, encoding := c.readOptions(), formats.OTLPProtobuf
		if err := c.query.done(); err != nil {
			return err
		}
		if mediaType := c.mediaType(); mediaType == otlpJSON {
			encoding = formats.OTLPJSON
		} else if mediaType != otlpProtobuf {
			return statusf(http.StatusUnsupportedMediaType, "the Content-Type %s is not OTLP's; send %s or %s", usertext.Quote(mediaType), otlpProtobuf, otlpJSON)
		}
		in, err := c.readBody()
		defer in.release()
		if err != nil {
			return err
		}
		in.request.Reset(options.Now)
		rejected, err := signal.read(in.body.Bytes(), encoding, options, in.request.Add)
		if err != nil {
			return invalid(err)
		}
		if err := c.storeOTLP(in, &rejected); err != nil {
			return err
		}
		return c.answerOTLP(signal, rejected)
	}
}

// storeOTLP stores the valid records. Refusing the whole request would make the client
// drop it, or resend it for ever.
func (c *call) storeOTLP(in *ingestBuffers, rejected *formats.Rejected) error {
	if rejected.Count > 0 {
		c.countRefusal(http.StatusBadRequest)
	}
	if in.request.Size() == 0 {
		return nil
	}
	out, err := c.store(in, ingest.Sending{})
	if err == nil {
		rejected.Reason = cmp.Or(rejected.Reason, out.LeftOutWarning()) // with no count, OTLP takes it for a warning
	} else if refused := classify(err); refused.status == http.StatusTooManyRequests {
		// These limits pass, but many versions of Python's SDK drop an export that gets 429.
		return &statusError{http.StatusServiceUnavailable, refused.message, refused.retryAfter}
	}
	return err
}

func (c *call) answerOTLP(signal otlpSignal, rejected formats.Rejected) error {
	if rejected.Count == 0 && rejected.Reason == "" { // the partial success must then be absent, which pdata cannot say
		return c.writeOTLP(http.StatusOK, func() ([]byte, error) { return nil, nil }, func() ([]byte, error) { return []byte("{}"), nil })
	}
	rejected.Reason = strings.ToValidUTF8(rejected.Reason, "\uFFFD")
	answer := signal.answer(rejected)
	return c.writeOTLP(http.StatusOK, answer.MarshalProto, answer.MarshalJSON)
}

var rpcCodes = map[int]code.Code{
	http.StatusUnauthorized: code.Code_UNAUTHENTICATED, http.StatusForbidden: code.Code_PERMISSION_DENIED, http.StatusNotFound: code.Code_NOT_FOUND,
	http.StatusMethodNotAllowed: code.Code_UNIMPLEMENTED, http.StatusTooManyRequests: code.Code_RESOURCE_EXHAUSTED,
	http.StatusInternalServerError: code.Code_INTERNAL, http.StatusServiceUnavailable: code.Code_UNAVAILABLE,
}

func (c *call) failOTLP(refusal *statusError) {
	answer := &status.Status{Code: int32(cmp.Or(rpcCodes[refusal.status], code.Code_INVALID_ARGUMENT)), Message: strings.ToValidUTF8(refusal.message, "\uFFFD")}
	_ = c.writeOTLP(refusal.status, // valid text always encodes
		func() ([]byte, error) { return proto.Marshal(answer) }, func() ([]byte, error) { return protojson.Marshal(answer) })
}

// writeOTLP answers in the request's own encoding, and in JSON where it has neither.
func (c *call) writeOTLP(status int, asProtobuf, asJSON func() ([]byte, error)) error {
	mediaType, encode := otlpJSON, asJSON
	if c.mediaType() == otlpProtobuf {
		mediaType, encode = otlpProtobuf, asProtobuf
	}
	body, err := encode()
	if err != nil {
		return err
	}
	c.w.Header()["Content-Type"], c.w.Header()["X-Content-Type-Options"] = []string{mediaType}, noSniff
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // a caller who has left needs no answer
	return nil
}
