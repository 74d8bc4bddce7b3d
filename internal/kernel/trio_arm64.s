#include "textflag.h"
#include "neon_arm64.h"

#define FSUB4S(d, n, m)   VECTOR(0x4ea0d400, d, n, m)
#define FDIV4S(d, n, m)   VECTOR(0x6e20fc00, d, n, m)
#define FMAX4S(d, n, m)   VECTOR(0x4e20f400, d, n, m)
#define FMAXNM4S(d, n, m) VECTOR(0x4e20c400, d, n, m) // passes over a NaN
#define FMAXV4S(d, n)     VECTOR(0x6e30f800, d, n, 0) // scalar d
#define FABS4S(d, n)      VECTOR(0x4ea0f800, d, n, 0)
#define FSQRT4S(d, n)     VECTOR(0x6ea1f800, d, n, 0)

#define COSINE 1024 // the offset of TrioRow.Cosine
#define LINE_SHIFT 11

#define SPLAT(bits, to) \
	MOVW $bits, R7; \
	VDUP R7, to

// EDGES runs MARGIN, which leaves margins in V1, over the trio rows at R8 and R9.
// V4 and V5 are their stored values, and V11 to V13 the edge's numbers.
#define EDGES \
	MOVD    out+0(FP), R0;                      \
	MOVD    edges_base+8(FP), R1;               \
	MOVD    edges_len+16(FP), R2;               \
	MOVD    trioRows+32(FP), R3;                   \
edge:                                           \
	MOVHU.P 2(R1), R8;                          \
	MOVHU.P 2(R1), R9;                          \
	ADD     R8<<LINE_SHIFT, R3, R8;             \
	ADD     R9<<LINE_SHIFT, R3, R9;             \
	VLD3R.P 12(R1), [V11.S4, V12.S4, V13.S4];   \
	SPLAT(0xff800000, V0.S4);                   \
	MOVD    n+40(FP), R4;                       \
third:                                          \
	FMOVQ   (R8), F4;                           \
	FMOVQ   (R9), F5;                           \
	MARGIN;                                     \
	FMAXNM4S(0, 0, 1);                          \
	ADD     $16, R8;                            \
	ADD     $16, R9;                            \
	SUBS    $4, R4;                             \
	BNE     third;                              \
	FMAXV4S(0, 0);                              \
	FMOVS.P F0, 4(R0);                          \
	SUBS    $1, R2;                             \
	BNE     edge

// PCIT is TrioEdge.Margin.
#define PCIT(COMBINE) \
	FMOVQ COSINE(R8), F2;                                              \
	FMOVQ COSINE(R9), F3;                                              \
	FMUL4S(6, 2, 3); FSUB4S(1, 11, 6); FMUL4S(1, 1, 12); FABS4S(1, 1); \
	FMUL4S(7, 11, 3); FSUB4S(7, 2, 7); FMUL4S(7, 7, 4); FABS4S(7, 7);  \
	FMUL4S(8, 11, 2); FSUB4S(8, 3, 8); FMUL4S(8, 8, 5); FABS4S(8, 8);  \
	COMBINE(1, 1, 7); COMBINE(1, 1, 8);                                \
	FABS4S(2, 2); FABS4S(3, 3); FMIN4S(2, 2, 3); FMUL4S(1, 1, 2);      \
	FMUL4S(4, 4, 5); FMUL4S(4, 4, 6); FABS4S(4, 4); FMUL4S(4, 4, 13);  \
	FSUB4S(1, 1, 4)

#define MARGIN PCIT(FADD4S)
TEXT ·sumNEON(SB), NOSPLIT, $0-48
	EDGES
	RET
#undef MARGIN

#define MARGIN PCIT(FMIN4S)
TEXT ·minNEON(SB), NOSPLIT, $0-48
	EDGES
	RET
#undef MARGIN

#define MARGIN PCIT(FMAX4S)
TEXT ·maxNEON(SB), NOSPLIT, $0-48
	EDGES
	RET
#undef MARGIN

#define MARGIN FMIN4S(1, 4, 5)
TEXT ·pathNEON(SB), NOSPLIT, $0-48
	EDGES
	RET
#undef MARGIN

TEXT ·cosinesNEON(SB), NOSPLIT, $0-16
	MOVD trioRow+0(FP), R0
	MOVD n+8(FP), R1
	SPLAT(0x3f800000, V14.S4)
	SPLAT(0x80000000, V15.S4)

third:
	FMOVQ (R0), F0
	FMUL4S(1, 0, 0)
	FADD4S(1, 1, 14)
	FSQRT4S(1, 1)
	VAND  V15.B16, V0.B16, V0.B16
	VORR  V14.B16, V0.B16, V0.B16
	FDIV4S(0, 0, 1)
	FMOVQ F0, COSINE(R0)
	ADD   $16, R0
	SUBS  $4, R1
	BNE   third
	RET
