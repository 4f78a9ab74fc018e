package rulefmt

import "testing"

func TestAbsentAloneIsKeptFromOlderReplicas(t *testing.T) {
	if alone, auto := (Spec{Absent: "alone"}).NeedsFormat2(), (Spec{Absent: "auto"}).NeedsFormat2(); !alone || auto {
		t.Errorf("alone needs format 2: %t, and auto: %t; want true and false", alone, auto)
	}
}
