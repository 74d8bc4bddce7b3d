#include "textflag.h"

// The loops are written once, for either width: Vn is a vector register, STEP
// its bytes, and NARROW folds V0 into Y0.
// VMAXPS keeps its first operand if either is NaN.

#define COSINE 1024 // the offset of TrioRow.Cosine
#define LINE_SHIFT 11

#define SPLAT(bits, to) \
	MOVL         $bits, AX; \
	VMOVD        AX, X0;    \
	VBROADCASTSS X0, to

#define COSINES(STEP, V0, V1, V14, V15) \
	MOVQ    trioRow+0(FP), SI;     \
	MOVQ    n+8(FP), CX;        \
	SPLAT(0x3f800000, V14);     \
	SPLAT(0x80000000, V15);     \
third:                          \
	VMOVUPS (SI), V0;           \
	VMULPS  V0, V0, V1;         \
	VADDPS  V14, V1, V1;        \
	VSQRTPS V1, V1;             \
	VANDPS  V15, V0, V0;        \
	VORPS   V14, V0, V0;        \
	VDIVPS  V1, V0, V0;         \
	VMOVUPS V0, COSINE(SI);     \
	ADDQ    $STEP, SI;          \
	SUBQ    $(STEP/4), CX;      \
	JNZ     third;              \
	VZEROUPPER

// EDGES runs MARGIN, which leaves margins in V1, over the trio rows at R8 and R9.
// V11 to V13 are the edge's numbers, V14 is -Inf, and V15 drops a sign.
#define EDGES(STEP, NARROW, V0, V1, V11, V12, V13, V14, V15) \
	MOVQ         out+0(FP), DI;        \
	MOVQ         edges_base+8(FP), SI; \
	MOVQ         edges_len+16(FP), DX; \
	MOVQ         trioRows+32(FP), BX;     \
	SPLAT(0xff800000, V14);            \
	SPLAT(0x7fffffff, V15);            \
edge:                                  \
	MOVWQZX      (SI), R8;             \
	MOVWQZX      2(SI), R9;            \
	SHLQ         $LINE_SHIFT, R8;      \
	SHLQ         $LINE_SHIFT, R9;      \
	ADDQ         BX, R8;               \
	ADDQ         BX, R9;               \
	VBROADCASTSS 4(SI), V11;           \
	VBROADCASTSS 8(SI), V12;           \
	VBROADCASTSS 12(SI), V13;          \
	VMOVAPS      V14, V0;              \
	MOVQ         n+40(FP), CX;         \
third:                                 \
	MARGIN;                            \
	VMAXPS       V0, V1, V0;           \
	ADDQ         $STEP, R8;            \
	ADDQ         $STEP, R9;            \
	SUBQ         $(STEP/4), CX;        \
	JNZ          third;                \
	NARROW;                            \
	VEXTRACTF128 $1, Y0, X1;           \
	VMAXPS       X1, X0, X0;           \
	VPERMILPS    $0x4e, X0, X1;        \
	VMAXPS       X1, X0, X0;           \
	VMOVSHDUP    X0, X1;               \
	VMAXSS       X1, X0, X0;           \
	VMOVSS       X0, (DI);             \
	ADDQ         $4, DI;               \
	ADDQ         $16, SI;              \
	DECQ         DX;                   \
	JNZ          edge;                 \
	VZEROUPPER

// PCIT is TrioEdge.Margin. WEAKER puts min(|V2|, |V3|) in V2.
#define PCIT(COMBINE, WEAKER, V1, V2, V3, V4, V5, V6, V7, V8, V11, V12, V13, V15) \
	VMOVUPS COSINE(R8), V2; \
	VMOVUPS COSINE(R9), V3; \
	VMOVUPS (R8), V4;       \
	VMOVUPS (R9), V5;       \
	VMULPS  V2, V3, V6;     \
	VSUBPS  V6, V11, V1;    \
	VMULPS  V12, V1, V1;    \
	VANDPS  V15, V1, V1;    \
	VMULPS  V11, V3, V7;    \
	VSUBPS  V7, V2, V7;     \
	VMULPS  V4, V7, V7;     \
	VANDPS  V15, V7, V7;    \
	VMULPS  V11, V2, V8;    \
	VSUBPS  V8, V3, V8;     \
	VMULPS  V5, V8, V8;     \
	VANDPS  V15, V8, V8;    \
	COMBINE V7, V1, V1;     \
	COMBINE V8, V1, V1;     \
	WEAKER;                 \
	VMULPS  V2, V1, V1;     \
	VMULPS  V5, V4, V4;     \
	VMULPS  V6, V4, V4;     \
	VANDPS  V15, V4, V4;    \
	VMULPS  V13, V4, V4;    \
	VSUBPS  V4, V1, V1

#define PATH(V1) \
	VMOVUPS (R8), V1; \
	VMINPS  (R9), V1, V1

#define WEAKER256 VANDPS Y15, Y2, Y2; VANDPS Y15, Y3, Y3; VMINPS Y3, Y2, Y2
#define NARROW256
#define PCIT256(COMBINE) PCIT(COMBINE, WEAKER256, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y11, Y12, Y13, Y15)
#define SIDES256 EDGES(32, NARROW256, Y0, Y1, Y11, Y12, Y13, Y14, Y15)

#define WEAKER512 VRANGEPS $0x0a, Z3, Z2, Z2
#define NARROW512 VEXTRACTF32X8 $1, Z0, Y1; VMAXPS Y1, Y0, Y0
#define PCIT512(COMBINE) PCIT(COMBINE, WEAKER512, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z11, Z12, Z13, Z15)
#define SIDES512 EDGES(64, NARROW512, Z0, Z1, Z11, Z12, Z13, Z14, Z15)

TEXT ·cosinesAVX2(SB), NOSPLIT, $0-16
	COSINES(32, Y0, Y1, Y14, Y15)
	RET

#define MARGIN PCIT256(VADDPS)
TEXT ·sumAVX2(SB), NOSPLIT, $0-48
	SIDES256
	RET
#undef MARGIN

#define MARGIN PCIT256(VMINPS)
TEXT ·minAVX2(SB), NOSPLIT, $0-48
	SIDES256
	RET
#undef MARGIN

#define MARGIN PCIT256(VMAXPS)
TEXT ·maxAVX2(SB), NOSPLIT, $0-48
	SIDES256
	RET
#undef MARGIN

#define MARGIN PATH(Y1)
TEXT ·pathAVX2(SB), NOSPLIT, $0-48
	SIDES256
	RET
#undef MARGIN

TEXT ·cosinesAVX512(SB), NOSPLIT, $0-16
	COSINES(64, Z0, Z1, Z14, Z15)
	RET

#define MARGIN PCIT512(VADDPS)
TEXT ·sumAVX512(SB), NOSPLIT, $0-48
	SIDES512
	RET
#undef MARGIN

#define MARGIN PCIT512(VMINPS)
TEXT ·minAVX512(SB), NOSPLIT, $0-48
	SIDES512
	RET
#undef MARGIN

#define MARGIN PCIT512(VMAXPS)
TEXT ·maxAVX512(SB), NOSPLIT, $0-48
	SIDES512
	RET
#undef MARGIN

#define MARGIN PATH(Z1)
TEXT ·pathAVX512(SB), NOSPLIT, $0-48
	SIDES512
	RET
#undef MARGIN
