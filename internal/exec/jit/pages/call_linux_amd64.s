//go:build !purego

#include "textflag.h"

TEXT ·call(SB), NOSPLIT, $8-16
	MOVQ code+0(FP), AX
	MOVQ block+8(FP), R15
	CALL AX
	RET

// x86 keeps its instruction caches in step by itself.
TEXT ·publish(SB), NOSPLIT, $0-16
	RET
