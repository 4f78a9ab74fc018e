// Package codec turns stored values into CBOR and back.
//
// Text is written as bytes, so that keys which are not UTF-8 pass unchecked.
// Maps are sorted, so that equal values give equal bytes.
package codec

import (
	"bytes"
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"
)

var (
	encoder = must(cbor.EncOptions{
		Sort: cbor.SortBytewiseLexical, String: cbor.StringToByteString, ShortestFloat: cbor.ShortestFloat16,
	}.UserBufferEncMode())
	decoder       = newDecoder(cbor.ExtraDecErrorNone)
	strictDecoder = newDecoder(cbor.ExtraDecErrorUnknownField)
)

func newDecoder(extraErrors cbor.ExtraDecErrorCond) cbor.DecMode {
	return must(cbor.DecOptions{
		ByteStringToString: cbor.ByteStringToStringAllowed, FieldNameByteString: cbor.FieldNameByteStringAllowed,
		MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, ExtraReturnErrors: extraErrors,
	}.DecMode())
}

// must is for errors that only a mistake in qualm's own types can cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Raw is a value that is still encoded.
type Raw = cbor.RawMessage

// Append adds a value's encoding to a buffer.
func Append[T any](buf *bytes.Buffer, value *T) { must(0, encoder.MarshalToBuffer(value, buf)) }

// Encode returns a value's encoding.
func Encode[T any](value T) []byte { return must(encoder.Marshal(value)) }

// Equal reports whether two values would be stored alike.
func Equal[T any](a, b T) bool { return bytes.Equal(Encode(a), Encode(b)) }

// Decode reads a value, which shares no memory with data. It skips fields that T does not have.
func Decode[T any](data []byte) (*T, error) { return decode[T](decoder, data) }

// DecodeStrict is Decode, but refuses a field that T does not have.
func DecodeStrict[T any](data []byte) (*T, error) { return decode[T](strictDecoder, data) }

func decode[T any](mode cbor.DecMode, data []byte) (*T, error) {
	value := new(T)
	if err := mode.Unmarshal(data, value); err != nil {
		return nil, fmt.Errorf("reading a stored %T: %w", *value, err)
	}
	return value, nil
}

// DecodeNext reads the first of a sequence of values, and returns the rest.
func DecodeNext[T any](data []byte, value *T) (rest []byte, err error) {
	return decoder.UnmarshalFirst(data, value)
}
