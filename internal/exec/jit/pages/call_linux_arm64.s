//go:build !purego

#include "textflag.h"

// The barrier drops what this core may have fetched before another published the code.
TEXT ·call(SB), NOSPLIT, $16-16
	MOVD code+0(FP), R0
	MOVD block+8(FP), R26
	ISB  $15
	CALL (R0)
	RET

// Arm's manual asks to clean each line of the data cache, and then to invalidate it in the instruction caches.
// No core's line is shorter than 16 bytes.
TEXT ·publish(SB), NOSPLIT, $0-16
	MOVD code+0(FP), R0
	MOVD bytes+8(FP), R1
	ADD  R0, R1
	MOVD R0, R2

clean:
	DC   CVAU, R2
	ADD  $16, R2
	CMP  R1, R2
	BLO  clean
	DSB  $11

invalidate:
	WORD $0xd50b7520 // ic ivau, x0, which Go's assembler lacks
	ADD  $16, R0
	CMP  R1, R0
	BLO  invalidate
	DSB  $11
	ISB  $15
	RET
