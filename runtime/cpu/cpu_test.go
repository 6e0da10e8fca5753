package cpu_test

import (
	"slices"
	"testing"

	"github.com/weft/weft/runtime/cpu"
)

func TestLacksAgreesWithFeatures(t *testing.T) {
	for _, name := range []string{"POPCNT", "AVX2", "BMI2", "AVX512F", "AVX512VPOPCNTDQ", "NO-SUCH-FEATURE"} {
		if lacked, listed := len(cpu.Lacks(name)) > 0, slices.Contains(cpu.Features(), name); lacked == listed {
			t.Errorf("%s on %s: lacked is %v, and listed is %v", name, cpu.Name(), lacked, listed)
		}
	}
	if len(cpu.Lacks("BMI")) != len(cpu.Lacks("BMI1")) {
		t.Error("BMI, as generated code spells it, is not taken for BMI1")
	}
}
