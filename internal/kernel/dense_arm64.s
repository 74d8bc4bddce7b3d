#include "textflag.h"
#include "neon_arm64.h"

// The kernel is written once, for either precision: NEXT loads a row's next
// number into every lane of V28, and FMLA and FADD are the instructions for it.
// One micro-panel's tile is V0 to V23, and a sample of the micro-panel is V24 to V27.

#define NEXT32(row) VLD1R.P 4(row), [V28.S4]
#define NEXT64(row) VLD1R.P 8(row), [V28.D2]

#define ZERO4(s) ZERO(s); ZERO(s+1); ZERO(s+2); ZERO(s+3)

#define ROW(NEXT, FMLA, row, s) \
	NEXT(row);         \
	FMLA(s, 24, 28);   \
	FMLA(s+1, 25, 28); \
	FMLA(s+2, 26, 28); \
	FMLA(s+3, 27, 28)

#define STORE(FADD, s) \
	VLD1   (R7), [V24.B16, V25.B16, V26.B16, V27.B16]; \
	FADD(24, 24, s);                                   \
	FADD(25, 25, s+1);                                 \
	FADD(26, 26, s+2);                                 \
	FADD(27, 27, s+3);                                 \
	VST1.P [V24.B16, V25.B16, V26.B16, V27.B16], (R7)(R6)

#define DENSE(NEXT, FMLA, FADD) \
	MOVD   sums+0(FP), R0;                               \
	MOVD   rows+8(FP), R1;                               \
	MOVD   offset+16(FP), R2;                            \
	MOVD   span+24(FP), R3;                              \
	MOVD   $4, R5;                                       \
	MOVD   $256, R6;                                     \
panel:                                                   \
	MOVD   n+32(FP), R4;                                 \
	LOAD_ROWS;                                           \
	ZERO4(0); ZERO4(4); ZERO4(8);                        \
	ZERO4(12); ZERO4(16); ZERO4(20);                     \
sample:                                                  \
	VLD1.P 64(R3), [V24.B16, V25.B16, V26.B16, V27.B16]; \
	ROW(NEXT, FMLA, R8, 0);                              \
	ROW(NEXT, FMLA, R9, 4);                              \
	ROW(NEXT, FMLA, R10, 8);                             \
	ROW(NEXT, FMLA, R11, 12);                            \
	ROW(NEXT, FMLA, R12, 16);                            \
	ROW(NEXT, FMLA, R13, 20);                            \
	SUBS   $1, R4;                                       \
	BNE    sample;                                       \
	MOVD   R0, R7;                                       \
	STORE(FADD, 0); STORE(FADD, 4); STORE(FADD, 8);      \
	STORE(FADD, 12); STORE(FADD, 16); STORE(FADD, 20);   \
	ADD    $64, R0;                                      \
	SUBS   $1, R5;                                       \
	BNE    panel

TEXT ·dense32NEON(SB), NOSPLIT, $0-40
	DENSE(NEXT32, FMLA4S, FADD4S)
	RET

TEXT ·dense64NEON(SB), NOSPLIT, $0-40
	DENSE(NEXT64, FMLA2D, FADD2D)
	RET
