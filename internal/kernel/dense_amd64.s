#include "go_asm.h"
#include "textflag.h"
#include "pairs_amd64.h"

// Each kernel is written once, for either precision: BROADCAST, FMA and ADD
// are the instructions for it, and size is that of a number.

#define ZERO4(op, a, b, c, d) \
	op a, a, a; \
	op b, b, b; \
	op c, c, c; \
	op d, d, d

#define ADD_TO(ADD, at, sum) \
	ADD     (at)(DI), sum, sum; \
	VMOVUPS sum, (at)(DI)

// AVX-512: the tile is Z0 to Z23, and a sample of the panel is Z24 to Z27.
#define ROW512(BROADCAST, FMA, row, s0, s1, s2, s3) \
	BROADCAST (row)(DX*1), Z28; \
	FMA       Z24, Z28, s0;     \
	FMA       Z25, Z28, s1;     \
	FMA       Z26, Z28, s2;     \
	FMA       Z27, Z28, s3

#define STORE512(ADD, r, s0, s1, s2, s3) \
	ADD_TO(ADD, 256*r, s0);     \
	ADD_TO(ADD, 256*r+64, s1);  \
	ADD_TO(ADD, 256*r+128, s2); \
	ADD_TO(ADD, 256*r+192, s3)

#define DENSE512(BROADCAST, FMA, ADD, size) \
	LOAD_ROWS;                                       \
	MOVQ    CX, BX;                                  \
	SHLQ    $6, BX;                                  \
	LEAQ    (BX)(BX*2), AX;                          \
	ZERO4(VPXORD, Z0, Z1, Z2, Z3);                   \
	ZERO4(VPXORD, Z4, Z5, Z6, Z7);                   \
	ZERO4(VPXORD, Z8, Z9, Z10, Z11);                 \
	ZERO4(VPXORD, Z12, Z13, Z14, Z15);               \
	ZERO4(VPXORD, Z16, Z17, Z18, Z19);               \
	ZERO4(VPXORD, Z20, Z21, Z22, Z23);               \
sample:                                              \
	VMOVUPS (SI), Z24;                               \
	VMOVUPS (SI)(BX*1), Z25;                         \
	VMOVUPS (SI)(BX*2), Z26;                         \
	VMOVUPS (SI)(AX*1), Z27;                         \
	ROW512(BROADCAST, FMA, R8, Z0, Z1, Z2, Z3);      \
	ROW512(BROADCAST, FMA, R9, Z4, Z5, Z6, Z7);      \
	ROW512(BROADCAST, FMA, R10, Z8, Z9, Z10, Z11);   \
	ROW512(BROADCAST, FMA, R11, Z12, Z13, Z14, Z15); \
	ROW512(BROADCAST, FMA, R12, Z16, Z17, Z18, Z19); \
	ROW512(BROADCAST, FMA, R13, Z20, Z21, Z22, Z23); \
	ADDQ    $64, SI;                                 \
	ADDQ    $size, DX;                               \
	DECQ    CX;                                      \
	JNZ     sample;                                  \
	STORE512(ADD, 0, Z0, Z1, Z2, Z3);                \
	STORE512(ADD, 1, Z4, Z5, Z6, Z7);                \
	STORE512(ADD, 2, Z8, Z9, Z10, Z11);              \
	STORE512(ADD, 3, Z12, Z13, Z14, Z15);            \
	STORE512(ADD, 4, Z16, Z17, Z18, Z19);            \
	STORE512(ADD, 5, Z20, Z21, Z22, Z23);            \
	VZEROUPPER

// AVX2: one micro-panel at a time. The tile is Y0 to Y11, and a sample is Y12 and Y13.
#define ROW256(BROADCAST, FMA, row, s0, s1) \
	BROADCAST (row)(AX*1), Y14; \
	FMA       Y12, Y14, s0;     \
	FMA       Y13, Y14, s1

#define STORE256(ADD, r, s0, s1) \
	ADD_TO(ADD, 256*r, s0); \
	ADD_TO(ADD, 256*r+32, s1)

#define DENSE256(BROADCAST, FMA, ADD, size) \
	LOAD_ROWS;                             \
	LEAQ    (DX)(CX*size), CX;             \
	MOVQ    $4, BX;                        \
panel:                                     \
	MOVQ    DX, AX;                        \
	ZERO4(VPXOR, Y0, Y1, Y2, Y3);          \
	ZERO4(VPXOR, Y4, Y5, Y6, Y7);          \
	ZERO4(VPXOR, Y8, Y9, Y10, Y11);        \
sample:                                    \
	VMOVUPS (SI), Y12;                     \
	VMOVUPS 32(SI), Y13;                   \
	ROW256(BROADCAST, FMA, R8, Y0, Y1);    \
	ROW256(BROADCAST, FMA, R9, Y2, Y3);    \
	ROW256(BROADCAST, FMA, R10, Y4, Y5);   \
	ROW256(BROADCAST, FMA, R11, Y6, Y7);   \
	ROW256(BROADCAST, FMA, R12, Y8, Y9);   \
	ROW256(BROADCAST, FMA, R13, Y10, Y11); \
	ADDQ    $64, SI;                       \
	ADDQ    $size, AX;                     \
	CMPQ    AX, CX;                        \
	JB      sample;                        \
	STORE256(ADD, 0, Y0, Y1);              \
	STORE256(ADD, 1, Y2, Y3);              \
	STORE256(ADD, 2, Y4, Y5);              \
	STORE256(ADD, 3, Y6, Y7);              \
	STORE256(ADD, 4, Y8, Y9);              \
	STORE256(ADD, 5, Y10, Y11);            \
	ADDQ    $64, DI;                       \
	DECQ    BX;                            \
	JNZ     panel;                         \
	VZEROUPPER

#define ARGUMENTS \
	MOVQ sums+0(FP), DI;    \
	MOVQ rows+8(FP), AX;    \
	MOVQ offset+16(FP), DX; \
	MOVQ span+24(FP), SI;   \
	MOVQ n+32(FP), CX

TEXT ·dense32AVX512(SB), NOSPLIT, $0-40
	ARGUMENTS
	DENSE512(VBROADCASTSS, VFMADD231PS, VADDPS, 4)
	RET

TEXT ·dense64AVX512(SB), NOSPLIT, $0-40
	ARGUMENTS
	DENSE512(VBROADCASTSD, VFMADD231PD, VADDPD, 8)
	RET

TEXT ·dense32AVX2(SB), NOSPLIT, $0-40
	ARGUMENTS
	DENSE256(VBROADCASTSS, VFMADD231PS, VADDPS, 4)
	RET

TEXT ·dense64AVX2(SB), NOSPLIT, $0-40
	ARGUMENTS
	DENSE256(VBROADCASTSD, VFMADD231PD, VADDPD, 8)
	RET
