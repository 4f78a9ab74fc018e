package shift

import (
	"encoding/binary"
	"errors"
	"math"
)

// caseHistories has its own encoding, since a project may have millions of them.
type caseHistories []caseHistory

const caseBytes = 8 + 3*4 + 5 + 2*(recentRuns+4)

// fields lists the fields of each size, in the order in which they are stored.
func (h *caseHistory) fields() ([3]*float32, [4]*uint8, [recentRuns + 4]*trials) {
	counts := [recentRuns + 4]*trials{&h.Older, &h.Pin, &h.Episode, &h.Last}
	for i := range h.Recent {
		counts[4+i] = &h.Recent[i]
	}
	return [...]*float32{&h.Mean, &h.Effect, &h.Value}, [...]*uint8{&h.Seen, &h.Missed, &h.InARow, &h.SincePin}, counts
}

// MarshalBinary returns the stored form.
func (cases caseHistories) MarshalBinary() ([]byte, error) {
	data := make([]byte, 0, len(cases)*caseBytes)
	for i := range cases {
		h := &cases[i]
		floats, small, counts := h.fields()
		data = binary.LittleEndian.AppendUint64(data, h.ID)
		for _, field := range floats {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(*field))
		}
		for _, field := range small {
			data = append(data, *field)
		}
		for _, field := range counts {
			data = binary.LittleEndian.AppendUint16(data, uint16(*field))
		}
		data = append(data, 0)
		if h.Judged {
			data[len(data)-1] = 1
		}
	}
	return data, nil
}

// UnmarshalBinary reads the stored form.
func (cases *caseHistories) UnmarshalBinary(data []byte) error {
	if len(data)%caseBytes != 0 {
		return errors.New("the history of a suite's cases is damaged")
	}
	*cases = make(caseHistories, len(data)/caseBytes)
	for i := range *cases {
		h := &(*cases)[i]
		floats, small, counts := h.fields()
		h.ID, data = binary.LittleEndian.Uint64(data), data[8:]
		for _, field := range floats {
			*field, data = math.Float32frombits(binary.LittleEndian.Uint32(data)), data[4:]
		}
		for _, field := range small {
			*field, data = data[0], data[1:]
		}
		for _, field := range counts {
			*field, data = trials(binary.LittleEndian.Uint16(data)), data[2:]
		}
		h.Judged, data = data[0] != 0, data[1:]
	}
	return nil
}
