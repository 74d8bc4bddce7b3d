#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"

// A 6 × 16 tile of sums is V0 to V23, and a group of the micro-panel is V24 to V27.
#define MULTIPLY_ROW(row, s) \
	VLD1R.P 4(row), [V28.S4]; \
	SDOT(s, 24, 28);          \
	SDOT(s+1, 25, 28);        \
	SDOT(s+2, 26, 28);        \
	SDOT(s+3, 27, 28)

TEXT ·multiplyNEON(SB), NOSPLIT, $0-40
	MOVD sums+0(FP), R0
	MOVD rows+8(FP), R1
	MOVD offset+16(FP), R2
	MOVD span+24(FP), R3
	MOVD $4, R5
	MOVD $256, R6

panel:
	MOVD   groups+32(FP), R4
	LOAD_ROWS
	ADD    $64, R3 // signed rows need no bias
	MOVD   R0, R7
	VLD1.P (R7)(R6), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P (R7)(R6), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P (R7)(R6), [V8.S4, V9.S4, V10.S4, V11.S4]
	VLD1.P (R7)(R6), [V12.S4, V13.S4, V14.S4, V15.S4]
	VLD1.P (R7)(R6), [V16.S4, V17.S4, V18.S4, V19.S4]
	VLD1   (R7), [V20.S4, V21.S4, V22.S4, V23.S4]

group:
	VLD1.P 64(R3), [V24.B16, V25.B16, V26.B16, V27.B16]
	MULTIPLY_ROW(R8, 0)
	MULTIPLY_ROW(R9, 4)
	MULTIPLY_ROW(R10, 8)
	MULTIPLY_ROW(R11, 12)
	MULTIPLY_ROW(R12, 16)
	MULTIPLY_ROW(R13, 20)
	SUBS   $1, R4
	BNE    group

	MOVD   R0, R7
	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], (R7)(R6)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], (R7)(R6)
	VST1.P [V8.S4, V9.S4, V10.S4, V11.S4], (R7)(R6)
	VST1.P [V12.S4, V13.S4, V14.S4, V15.S4], (R7)(R6)
	VST1.P [V16.S4, V17.S4, V18.S4, V19.S4], (R7)(R6)
	VST1   [V20.S4, V21.S4, V22.S4, V23.S4], (R7)
	ADD    $64, R0
	SUBS   $1, R5
	BNE    panel
	RET

// Sixteen sums are in V0 to V3, and their steps, margins and thresholds in the next
// three fours. The row's GeneScreen is in V16 to V18 and the sign mask in V19.
#define SELECT_FOUR(v, vector) \
	SCVTF4S(v, v);                \
	VAND V19.B16, vector, vector; \
	FMUL4S(v, v, v+4);            \
	FMUL4S(v, v, 16);             \
	FADD4S(v+8, v+8, 17);         \
	FADD4S(v, v, v+8);            \
	FMIN4S(v+12, v+12, 18);       \
	FCMGE4S(v, v, v+12)

TEXT ·selectNEON(SB), NOSPLIT, $0-84
	MOVD  masks_base+0(FP), R0
	MOVD  masks_len+8(FP), R1
	MOVD  sums_base+24(FP), R2
	MOVD  rows_base+48(FP), R3
	MOVWU signMask+80(FP), R5
	VDUP  R5, V19.S4
	MOVD  $0x8040201008040201, R5
	VDUP  R5, V20.D2             // the bit of each column within its byte
	CBZ   R1, done

row:
	VLD3R.P 12(R3), [V16.S4, V17.S4, V18.S4]
	MOVD    columns+72(FP), R4
	ADD     $PanelScreen_Margin, R4, R5
	ADD     $PanelScreen_Threshold, R4, R6
	MOVD    $4, R7

panel:
	VLD1.P 64(R2), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P 64(R4), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P 64(R5), [V8.S4, V9.S4, V10.S4, V11.S4]
	VLD1.P 64(R6), [V12.S4, V13.S4, V14.S4, V15.S4]
	SELECT_FOUR(0, V0.B16)
	SELECT_FOUR(1, V1.B16)
	SELECT_FOUR(2, V2.B16)
	SELECT_FOUR(3, V3.B16)
	VUZP1  V1.H8, V0.H8, V0.H8
	VUZP1  V3.H8, V2.H8, V2.H8
	VUZP1  V2.B16, V0.B16, V0.B16
	VAND   V20.B16, V0.B16, V0.B16
	VADDP  V0.B16, V0.B16, V0.B16
	VADDP  V0.B16, V0.B16, V0.B16
	VADDP  V0.B16, V0.B16, V0.B16
	VST1.P V0.H[0], 2(R0)
	SUBS   $1, R7
	BNE    panel
	SUBS   $1, R1
	BNE    row

done:
	RET

// OPEN_PAIRS takes a *Pairs in R1. It leaves the first row in R2, the number
// of rows in R3 and the columns in R1.
#define OPEN_PAIRS \
	LDP Pairs_Rows(R1), (R2, R3); \
	ADD $Pairs_Columns, R1

// NEXT_COLUMN takes the lowest column from the mask R6 and leaves its data in R7.
#define NEXT_COLUMN \
	RBIT R6, R7;          \
	CLZ  R7, R7;          \
	MOVD (R1)(R7<<3), R7; \
	SUB  $1, R6, R8;      \
	AND  R8, R6

// One sum a sample position: V0 to V7 for high·high, V8 to V15 for the cross
// terms. Neighbouring positions are added into lanes at the end.
#define REFINE_EIGHT(k, LOW, HIGH) \
	LOW(2*k, 16+k, 24+k);      \
	HIGH(2*k+1, 16+k, 24+k);   \
	LOW(2*k+8, 16+k, 28+k);    \
	HIGH(2*k+9, 16+k, 28+k);   \
	SMLAL(2*k+8, 20+k, 24+k);  \
	SMLAL2(2*k+9, 20+k, 24+k)

#define REFINE_LINE(LOW, HIGH) \
	VLD1.P 64(R8), [V16.H8, V17.H8, V18.H8, V19.H8];  \
	VLD1.P 64(R9), [V20.H8, V21.H8, V22.H8, V23.H8];  \
	VLD1.P 64(R7), [V24.H8, V25.H8, V26.H8, V27.H8];  \
	VLD1.P 64(R10), [V28.H8, V29.H8, V30.H8, V31.H8]; \
	REFINE_EIGHT(0, LOW, HIGH);                       \
	REFINE_EIGHT(1, LOW, HIGH);                       \
	REFINE_EIGHT(2, LOW, HIGH);                       \
	REFINE_EIGHT(3, LOW, HIGH)

#define ADD_LANES(k, sum, high0, high1, cross0, cross1) \
	VADDP high1.S4, high0.S4, high0.S4; \
	VADDP cross1.S4, cross0.S4, cross0.S4; \
	VADD  high0.S4, sum.S4, sum.S4;     \
	SSRA(16+k, 2*k+8, const_LimbBits)

TEXT ·refineNEON(SB), NOSPLIT, $0-40
	MOVD lanes+0(FP), R0
	MOVD pairs+8(FP), R1
	MOVD offset+16(FP), R4
	OPEN_PAIRS
	CBZ  R3, done

row:
	LDP.P 16(R2), (R5, R6)

pair:
	NEXT_COLUMN
	ADD    R4, R5, R8
	ADD    $(2*const_ChunkSamples), R8, R9
	ADD    R4, R7
	ADD    $(2*const_ChunkSamples), R7, R10
	REFINE_LINE(SMULL_, SMULL2)
	REFINE_LINE(SMLAL, SMLAL2)
	REFINE_LINE(SMLAL, SMLAL2)
	REFINE_LINE(SMLAL, SMLAL2)
	VLD1   (R0), [V16.S4, V17.S4, V18.S4, V19.S4]
	ADD_LANES(0, V16, V0, V1, V8, V9)
	ADD_LANES(1, V17, V2, V3, V10, V11)
	ADD_LANES(2, V18, V4, V5, V12, V13)
	ADD_LANES(3, V19, V6, V7, V14, V15)
	VST1.P [V16.S4, V17.S4, V18.S4, V19.S4], 64(R0)
	CBNZ   R6, pair
	SUBS   $1, R3
	BNE    row

done:
	RET

// WIDEN leaves two partial sums of the next pair's lanes in sum, and zeroes the lanes.
#define WIDEN(sum) \
	VLD1   (R1), [V0.S4, V1.S4, V2.S4, V3.S4];   \
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], 64(R1); \
	SADDLP(sum, 0);                              \
	SADALP(sum, 1);                              \
	SADALP(sum, 2);                              \
	SADALP(sum, 3)

TEXT ·foldNEON(SB), NOSPLIT, $0-24
	MOVD  totals+0(FP), R0
	MOVD  lanes+8(FP), R1
	MOVD  pairCount+16(FP), R2
	VMOVI $0, V4.B16
	VMOVI $0, V5.B16
	VMOVI $0, V6.B16
	VMOVI $0, V7.B16
	CBZ   R2, done

two:
	WIDEN(8)
	WIDEN(9)
	VADDP  V9.D2, V8.D2, V8.D2
	SCVTF2D(8, 8)
	VLD1   (R0), [V9.D2]
	FADD2D(8, 8, 9)
	VST1.P [V8.D2], 16(R0)
	SUBS   $2, R2
	BNE    two

done:
	RET

#define DOT_EIGHT(s0, s1, s2, s3) \
	VLD1.P 64(R8), [V16.D2, V17.D2, V18.D2, V19.D2]; \
	VLD1.P 64(R7), [V20.D2, V21.D2, V22.D2, V23.D2]; \
	VFMLA  V16.D2, V20.D2, s0.D2;                    \
	VFMLA  V17.D2, V21.D2, s1.D2;                    \
	VFMLA  V18.D2, V22.D2, s2.D2;                    \
	VFMLA  V19.D2, V23.D2, s3.D2

TEXT ·dotsNEON(SB), NOSPLIT, $0-24
	MOVD out+0(FP), R0
	MOVD pairs+8(FP), R1
	OPEN_PAIRS
	CBZ  R3, done

row:
	LDP.P 16(R2), (R5, R6)

pair:
	NEXT_COLUMN
	MOVD  R5, R8
	MOVD  n+16(FP), R4
	VMOVI $0, V0.B16
	VMOVI $0, V1.B16
	VMOVI $0, V2.B16
	VMOVI $0, V3.B16
	VMOVI $0, V4.B16
	VMOVI $0, V5.B16
	VMOVI $0, V6.B16
	VMOVI $0, V7.B16

samples:
	DOT_EIGHT(V0, V1, V2, V3)
	DOT_EIGHT(V4, V5, V6, V7)
	SUBS $16, R4
	BNE  samples

	FADD2D(0, 0, 4)
	FADD2D(1, 1, 5)
	FADD2D(2, 2, 6)
	FADD2D(3, 3, 7)
	FADD2D(0, 0, 2)
	FADD2D(1, 1, 3)
	FADD2D(0, 0, 1)
	FADDP2D(0, 0)
	FMOVD.P F0, 8(R0)
	CBNZ    R6, pair
	SUBS    $1, R3
	BNE     row

done:
	RET
