#include "go_asm.h"
#include "textflag.h"

// In each pass DI is the batch, AX the index of a pair, CX the pair count, and Y15 is 0.
#define BEGIN \
	MOVQ  batch+0(FP), DI;     \
	MOVQ  pairCount+8(FP), CX; \
	XORL  AX, AX;              \
	VPXOR Y15, Y15, Y15

#define REPEAT(label) \
	ADDQ $const_vectorWidth, AX; \
	CMPQ AX, CX;                 \
	JLT  label;                  \
	VZEROUPPER

#define AT(field) (field)(DI)(AX*8)
#define ROW(field) (pairBatch_row+field)(DI)

DATA constants<>+0(SB)/8, $0.5
DATA constants<>+8(SB)/8, $1.0
DATA constants<>+16(SB)/8, $1.5
DATA constants<>+24(SB)/8, $4.0
DATA constants<>+32(SB)/8, $0x3fd5555555555555
DATA constants<>+40(SB)/8, $0x8000000000000000
GLOBL constants<>(SB), RODATA|NOPTR, $48

#define HALF constants<>+0(SB)
#define ONE constants<>+8(SB)
#define THREE_HALVES constants<>+16(SB)
#define FOUR constants<>+24(SB)
#define THIRD constants<>+32(SB)
#define SIGN_BIT constants<>+40(SB)

// It sets tailSkewness and continuityShifts, and leaves r² in scores.
TEXT ·computeTailSkewnessAVX2(SB), NOSPLIT, $0-16
	BEGIN
	MOVQ         pairBatch_table(DI), BX
	MOVQ         pairBatch_skewness(DI), R8
	MOVQ         pairBatch_kurtosis(DI), R9
	VBROADCASTSD SIGN_BIT, Y14
	VBROADCASTSD THREE_HALVES, Y13
	VBROADCASTSD FOUR, Y12
	VBROADCASTSD THIRD, Y11
	VBROADCASTSD scoreTable_continuityCorrection(BX), Y10
	VBROADCASTSD scoreTable_rootDegrees(BX), Y9
	VBROADCASTSD ROW(rowFactors_skewness), Y8
	VBROADCASTSD ROW(rowFactors_kurtosis), Y7

pairs:
	VANDPD  AT(pairBatch_correlations), Y14, Y1
	VANDNPD AT(pairBatch_correlations), Y14, Y0
	VSUBPD  Y10, Y0, Y0
	VMAXPD  Y15, Y0, Y0                        // magnitude
	VMULPD  (R8)(AX*8), Y8, Y2
	VXORPD  Y2, Y1, Y1                         // skewness
	VMULPD  (R9)(AX*8), Y7, Y2
	VMULPD  Y13, Y1, Y3
	VMULPD  Y1, Y3, Y3
	VSUBPD  Y3, Y2, Y2
	VMAXPD  Y15, Y2, Y2
	VSQRTPD Y2, Y2                             // root
	VMULPD  Y0, Y2, Y3
	VMULPD  Y9, Y3, Y3                         // weight
	VMULPD  Y3, Y2, Y2
	VADDPD  Y12, Y3, Y3
	VDIVPD  Y3, Y2, Y2
	VADDPD  Y1, Y2, Y2
	VMAXPD  Y15, Y2, Y2
	VMOVUPD Y2, AT(pairBatch_tailSkewness)
	VMINPD  Y15, Y1, Y1
	VMULPD  Y11, Y1, Y1
	VMOVUPD Y1, AT(pairBatch_continuityShifts)
	VMULPD  Y0, Y0, Y0
	VMOVUPD Y0, AT(pairBatch_scores)
	REPEAT(pairs)
	RET

// It leaves 1 − r²/stretch in ratios, and r²/varianceInflation in scores.
TEXT ·computeStudentArgumentsAVX2(SB), NOSPLIT, $0-16
	BEGIN
	MOVQ         pairBatch_varianceLoading(DI), R8
	MOVQ         pairBatch_betweenBatches(DI), R9
	VBROADCASTSD ONE, Y14
	VBROADCASTSD ROW(rowFactors_varianceLoading), Y13
	VBROADCASTSD ROW(rowFactors_withinBatches), Y12
	VBROADCASTSD ROW(rowFactors_betweenBatches), Y11

pairs:
	VMOVUPD AT(pairBatch_scores), Y0
	VMOVUPD AT(pairBatch_tailSkewness), Y1
	VMULPD  Y1, Y1, Y1
	VADDPD  Y14, Y1, Y1
	VDIVPD  Y1, Y0, Y1
	VSUBPD  Y1, Y14, Y1
	VMOVUPD Y1, AT(pairBatch_ratios)
	VSUBPD  (R9)(AX*8), Y14, Y2
	VMULPD  Y12, Y2, Y2
	VMULPD  (R9)(AX*8), Y11, Y3
	VADDPD  Y3, Y2, Y2
	VMAXPD  Y14, Y2, Y2
	VMULPD  (R8)(AX*8), Y13, Y3
	VADDPD  Y14, Y3, Y3
	VMULPD  Y3, Y2, Y2
	VDIVPD  Y2, Y0, Y0
	VMOVUPD Y0, AT(pairBatch_scores)
	REPEAT(pairs)
	RET

// It leaves z in scores, and 1 + g·z/2 in ratios.
TEXT ·computeGammaArgumentsAVX2(SB), NOSPLIT, $0-16
	BEGIN
	VBROADCASTSD ONE, Y14
	VBROADCASTSD HALF, Y13

pairs:
	VMOVUPD AT(pairBatch_scores), Y0
	VMULPD  AT(pairBatch_ratios), Y0, Y0
	VSQRTPD Y0, Y0
	VADDPD  AT(pairBatch_continuityShifts), Y0, Y0
	VMAXPD  Y15, Y0, Y0
	VMOVUPD Y0, AT(pairBatch_scores)
	VMULPD  AT(pairBatch_tailSkewness), Y0, Y0
	VMULPD  Y13, Y0, Y0
	VADDPD  Y14, Y0, Y0
	VMOVUPD Y0, AT(pairBatch_ratios)
	REPEAT(pairs)
	RET

TEXT ·findBinsAVX2(SB), NOSPLIT, $0-24
	BEGIN
	MOVQ         pairBatch_table(DI), BX
	VBROADCASTSD scoreTable_maxZScore(BX), Y14
	VBROADCASTSD binsPerUnit+16(FP), Y13
	MOVL         $(const_binCount-1), DX
	VMOVD        DX, X12
	VPBROADCASTD X12, X12

pairs:
	VMOVUPD     AT(pairBatch_scores), Y0
	VMULPD      AT(pairBatch_ratios), Y0, Y0
	VMINPD      Y14, Y0, Y0
	VMOVUPD     Y0, AT(pairBatch_scores)
	VMULPD      Y13, Y0, Y0
	VCVTTPD2DQY Y0, X0
	VPMINUD     X12, X0, X0
	VMOVDQU     X0, pairBatch_bins(DI)(AX*4)
	REPEAT(pairs)
	RET

// CELL loads the offset of the coefficients of one value, which is within the domain.
#define CELL(at, register) \
	MOVQ at(DI)(AX*8), register;     \
	SHRQ $const_cellShift, register; \
	SHLQ $5, register

// COEFFICIENTS loads two coefficients of the four cells, and transposes them into low and high.
#define COEFFICIENTS(at, low, high) \
	VMOVUPD     at(SI)(R8*1), X2;          \
	VMOVUPD     at(SI)(R9*1), X3;          \
	VINSERTF128 $1, at(SI)(R10*1), Y2, Y2; \
	VINSERTF128 $1, at(SI)(R11*1), Y3, Y3; \
	VUNPCKLPD   Y3, Y2, low;               \
	VUNPCKHPD   Y3, Y2, high

TEXT ·evaluateAVX2(SB), NOSPLIT, $0-24
	MOVQ         table+0(FP), BX
	MOVQ         values+8(FP), DI
	MOVQ         count+16(FP), CX
	MOVQ         cubicTable_cells(BX), SI
	MOVQ         cubicTable_firstCell(BX), AX
	SHLQ         $5, AX
	SUBQ         AX, SI
	VBROADCASTSD cubicTable_minArgument(BX), Y14
	VBROADCASTSD cubicTable_maxArgument(BX), Y13
	VPCMPEQQ     Y12, Y12, Y12
	VPSLLQ       $const_cellShift, Y12, Y12
	XORL         AX, AX

clamp:
	VMOVUPD (DI)(AX*8), Y0
	VMINPD  Y13, Y0, Y0         // NaN becomes the maximum.
	VMAXPD  Y14, Y0, Y0
	VMOVUPD Y0, (DI)(AX*8)
	ADDQ    $const_vectorWidth, AX
	CMPQ    AX, CX
	JLT     clamp
	XORL    AX, AX

values:
	CELL(0, R8)
	CELL(8, R9)
	CELL(16, R10)
	CELL(24, R11)
	VMOVUPD (DI)(AX*8), Y0
	VANDPD  Y12, Y0, Y1
	VSUBPD  Y1, Y0, Y0
	COEFFICIENTS(0, Y4, Y5)
	COEFFICIENTS(16, Y6, Y7)
	VMULPD  Y0, Y7, Y1
	VADDPD  Y6, Y1, Y1
	VMULPD  Y0, Y1, Y1
	VADDPD  Y5, Y1, Y1
	VMULPD  Y0, Y1, Y1
	VADDPD  Y4, Y1, Y1
	VMOVUPD Y1, (DI)(AX*8)
	REPEAT(values)
	RET
