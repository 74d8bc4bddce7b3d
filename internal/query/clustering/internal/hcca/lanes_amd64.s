#include "textflag.h"

// Each 32-bit half of a mask has two vectors of 16-bit sums. Doubleword i of the first
// holds the lanes i and 16+i, and that of the second the lanes 8+i and 24+i.
DATA laneBits<>+0(SB)/8, $0x0002000200010001
DATA laneBits<>+8(SB)/8, $0x0008000800040004
DATA laneBits<>+16(SB)/8, $0x0020002000100010
DATA laneBits<>+24(SB)/8, $0x0080008000400040
GLOBL laneBits<>(SB), RODATA|NOPTR, $32

// This shuffle copies the low word of a doubleword into every word.
DATA lowWord<>+0(SB)/4, $0x01000100
GLOBL lowWord<>(SB), RODATA|NOPTR, $4

// This shuffle orders the packed bytes of two vectors by lane, within each 128-bit half.
DATA laneOrder<>+0(SB)/8, $0x0e0c0a0806040200
DATA laneOrder<>+8(SB)/8, $0x0f0d0b0907050301
GLOBL laneOrder<>(SB), RODATA|NOPTR, $16

// This permutation interleaves the doublewords of the two halves.
DATA halfOrder<>+0(SB)/8, $0x0703060205010400
GLOBL halfOrder<>(SB), RODATA|NOPTR, $8

// ACCUMULATE adds the weight in Y4 to the lanes of first and second that are set in the doubleword at
// address. Bit 15 is a sign, so its lanes accumulate the negated sum.
#define ACCUMULATE(address, first, second) \
	VPBROADCASTD address, Y5    \
	VPAND        Y5, Y14, Y6    \
	VPAND        Y5, Y15, Y7    \
	VPSIGNW      Y6, Y4, Y6     \
	VPSIGNW      Y7, Y4, Y7     \
	VPADDW       Y6, first, first \
	VPADDW       Y7, second, second

// SELECT clears the lanes of first and second that are not set in the doubleword at address,
// and makes the others non-negative.
#define SELECT(address, first, second) \
	VPBROADCASTD address, Y5      \
	VPAND        Y5, Y14, Y6      \
	VPAND        Y5, Y15, Y7      \
	VPSIGNW      Y6, first, first \
	VPSIGNW      Y7, second, second

// COMPARE sets result to the 32 lanes of first and second that exceed the threshold in Y4.
#define COMPARE(first, second, result) \
	VPCMPGTW  Y4, first, Y5  \
	VPCMPGTW  Y4, second, Y6 \
	VPACKSSWB Y6, Y5, Y5     \
	VPSHUFB   Y10, Y5, Y5    \
	VPERMD    Y5, Y11, Y5    \
	VPMOVMSKB Y5, result

// COMPARE_ALL stores the lanes of selected whose sums exceed threshold in result.
#define COMPARE_ALL(threshold, result) \
	VPBROADCASTW threshold, Y4 \
	COMPARE(Y0, Y1, AX)        \
	COMPARE(Y2, Y3, BX)        \
	SHLQ         $32, BX       \
	ORQ          BX, AX        \
	ANDQ         DX, AX        \
	MOVQ         AX, result

// func compareSumsAVX2(edges []halfEdge, memberships []laneMask, selected laneMask, shift, low, high int) (aboveLow, aboveHigh laneMask, minSum int)
TEXT ·compareSumsAVX2(SB), NOSPLIT, $0-104
	MOVQ         edges_base+0(FP), SI
	MOVQ         edges_len+8(FP), CX
	MOVQ         memberships_base+24(FP), DI
	LEAQ         shift+56(FP), AX
	VPBROADCASTD (AX), Y12
	VPBROADCASTD lowWord<>(SB), Y13
	VMOVDQU      laneBits<>(SB), Y14
	VPSLLW       $8, Y14, Y15
	VPXOR        Y0, Y0, Y0
	VPXOR        Y1, Y1, Y1
	VPXOR        Y2, Y2, Y2
	VPXOR        Y3, Y3, Y3
	TESTQ        CX, CX
	JZ           compare

next:
	MOVL         (SI), AX
	VPBROADCASTD 4(SI), Y4
	VPSRLVD      Y12, Y4, Y4
	VPSHUFB      Y13, Y4, Y4
	ACCUMULATE((DI)(AX*8), Y0, Y1)
	ACCUMULATE(4(DI)(AX*8), Y2, Y3)
	ADDQ         $8, SI
	DECQ         CX
	JNZ          next

compare:
	LEAQ           selected+48(FP), SI
	LEAQ           low+64(FP), R8
	LEAQ           high+72(FP), R9
	MOVQ           (SI), DX
	SELECT((SI), Y0, Y1)
	SELECT(4(SI), Y2, Y3)
	VBROADCASTI128 laneOrder<>(SB), Y10
	VPMOVZXBD      halfOrder<>(SB), Y11
	COMPARE_ALL((R8), aboveLow+80(FP))
	COMPARE_ALL((R9), aboveHigh+88(FP))

	// As unsigned numbers, sum − high − 1 is below 1<<15 exactly if sum exceeds high.
	VPCMPEQW    Y5, Y5, Y5
	VPXOR       Y5, Y4, Y4
	VPADDW      Y4, Y0, Y0
	VPADDW      Y4, Y1, Y1
	VPADDW      Y4, Y2, Y2
	VPADDW      Y4, Y3, Y3
	VPMINUW     Y1, Y0, Y0
	VPMINUW     Y3, Y2, Y2
	VPMINUW     Y2, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPMINUW     X1, X0, X0
	VPHMINPOSUW X0, X0
	VPEXTRW     $0, X0, AX
	ADDQ        (R9), AX
	INCQ        AX
	MOVL        $0x7fff, BX
	CMPQ        AX, BX
	CMOVQGT     BX, AX
	MOVQ        AX, minSum+96(FP)
	VZEROUPPER
	RET
