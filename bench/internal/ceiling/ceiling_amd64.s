//go:build !purego

#include "textflag.h"

#define LOAD(at, v) VMOVUPS (at)(SI), v
#define STORE(at, v) VMOVUPS v, (at)(SI)
#define ADD(at, v) VPADDD v, v, v

#define EIGHT(DO, at, size, a, b, c, d, e, f, g, h) \
	DO(at, a); DO(at+size, b); DO(at+2*size, c); DO(at+3*size, d); \
	DO(at+4*size, e); DO(at+5*size, f); DO(at+6*size, g); DO(at+7*size, h)

// A block of 512 bytes, in either width.
#define AVX2(DO) \
	EIGHT(DO, 0, 32, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7); \
	EIGHT(DO, 256, 32, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7)
#define AVX512(DO) EIGHT(DO, 0, 64, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7)

#define SWEEP(WIDTH, DO) \
	MOVQ buffer_base+0(FP), AX; \
	MOVQ buffer_len+8(FP), BX; \
	MOVQ times+24(FP), CX; \
	ADDQ AX, BX; \
again: \
	MOVQ AX, SI; \
block: \
	WIDTH(DO); \
	ADDQ $512, SI; \
	CMPQ SI, BX; \
	JB   block; \
	DECQ CX; \
	JG   again; \
	VZEROUPPER; \
	RET

TEXT ·loadAVX2(SB), NOSPLIT, $0-32
	SWEEP(AVX2, LOAD)

TEXT ·storeAVX2(SB), NOSPLIT, $0-32
	SWEEP(AVX2, STORE)

TEXT ·addAVX2(SB), NOSPLIT, $0-32
	SWEEP(AVX2, ADD)

TEXT ·loadAVX512(SB), NOSPLIT, $0-32
	SWEEP(AVX512, LOAD)

TEXT ·storeAVX512(SB), NOSPLIT, $0-32
	SWEEP(AVX512, STORE)

TEXT ·addAVX512(SB), NOSPLIT, $0-32
	SWEEP(AVX512, ADD)
