#include "go_asm.h"
#include "textflag.h"

// ACCUMULATE adds four lanes of the sample whose flags are at offset AX.
#define ACCUMULATE(at, sum, squares) \
	VMOVUPD     at(SI)(AX*4), Y9; \
	VADDPD      Y9, sum, sum;     \
	VFMADD231PD Y9, Y9, squares

#define START(sum, squares) \
	VPXOR sum, sum, sum; \
	VPXOR squares, squares, squares

#define STORE(at, sum, squares) \
	VMOVUPD sum, (Sums_Values+at)(DI); \
	VMOVUPD squares, (Sums_Squares+at)(DI)

TEXT ·sumAVX2(SB), NOSPLIT, $0-80
	MOVQ  out+0(FP), DI
	MOVQ  values_base+8(FP), SI
	MOVQ  missingFlags_base+32(FP), DX
	MOVQ  samples_base+56(FP), BX
	MOVQ  samples_len+64(FP), CX
	START(Y0, Y4)
	START(Y1, Y5)
	START(Y2, Y6)
	START(Y3, Y7)
	VPXOR Y8, Y8, Y8
	TESTQ CX, CX
	JZ    done

sample:
	MOVWLZX (BX), AX
	SHLL    $5, AX
	ACCUMULATE(0, Y0, Y4)
	ACCUMULATE(32, Y1, Y5)
	ACCUMULATE(64, Y2, Y6)
	ACCUMULATE(96, Y3, Y7)
	VPADDW  (DX)(AX*1), Y8, Y8
	ADDQ    $2, BX
	DECQ    CX
	JNZ     sample

done:
	STORE(0, Y0, Y4)
	STORE(32, Y1, Y5)
	STORE(64, Y2, Y6)
	STORE(96, Y3, Y7)
	VMOVDQU Y8, Sums_MissingCounts(DI)
	VZEROUPPER
	RET

DATA bounds<>+0(SB)/8, $-1.0
DATA bounds<>+8(SB)/8, $1.0
GLOBL bounds<>(SB), RODATA|NOPTR, $16

// GATHER loads a field of four consecutive Sums at BX into y, whose lower half is x.
#define GATHER(field, x, y) \
	VMOVSD      (field)(BX), x;                     \
	VMOVHPD     (field+Sums__size)(BX), x, x;       \
	VMOVSD      (field+2*Sums__size)(BX), X7;       \
	VMOVHPD     (field+3*Sums__size)(BX), X7, X7;   \
	VINSERTF128 $1, X7, y, y

// VARIANCE replaces squares by m·squares − sum², and adds the lanes in which that is not accurate to Y5.
#define VARIANCE(sum, squares, totalSquares) \
	VMULPD Y0, squares, squares; \
	VMULPD sum, sum, Y6;         \
	VSUBPD Y6, squares, squares; \
	VMULPD squares, Y11, Y6;     \
	VMULPD totalSquares, Y0, Y7; \
	VCMPPD $0x19, Y7, Y6, Y6;    \
	VORPD  Y6, Y5, Y5

// CX is the first of four lanes.
TEXT ·correlateAVX2(SB), NOSPLIT, $0-44
	MOVQ         products+0(FP), DI
	MOVQ         pairs+8(FP), SI
	MOVQ         totals+16(FP), DX
	MOVQ         geneSums+24(FP), BX
	MOVQ         geneLane+32(FP), AX
	LEAQ         (BX)(AX*8), BX
	VBROADCASTSD (pairBatch_gene+Moments_Sum)(SI), Y15
	VBROADCASTSD (pairBatch_gene+Moments_Squares)(SI), Y14
	VBROADCASTSD pairBatch_presentCount(SI), Y13
	VBROADCASTSD pairBatch_minOverlap(SI), Y12
	VBROADCASTSD pairBatch_maxCancellation(SI), Y11
	VBROADCASTSD bounds<>+0(SB), Y10
	VBROADCASTSD bounds<>+8(SB), Y9
	XORL         CX, CX
	XORL         R8, R8

lanes:
	VMOVQ     Sums_MissingCounts(DX)(CX*2), X0
	VMOVQ     (pairBatch_excluded+Sums_MissingCounts)(SI)(CX*2), X1
	VPSUBW    X1, X0, X0
	VPMOVZXWD X0, X0
	VCVTDQ2PD X0, Y0
	VSUBPD    Y0, Y13, Y0                                       // m
	GATHER(Sums_Values, X1, Y1)
	GATHER(Sums_Squares, X2, Y2)
	VSUBPD    Y1, Y15, Y1
	VSUBPD    Y2, Y14, Y2
	VMOVUPD   Sums_Values(DX)(CX*8), Y3
	VMOVUPD   Sums_Squares(DX)(CX*8), Y8
	VSUBPD    (pairBatch_excluded+Sums_Values)(SI)(CX*8), Y3, Y3
	VSUBPD    (pairBatch_excluded+Sums_Squares)(SI)(CX*8), Y8, Y4
	VPXOR     Y5, Y5, Y5
	VARIANCE(Y1, Y2, Y14)
	VARIANCE(Y3, Y4, Y8)
	VMULPD    Y2, Y4, Y2
	VSQRTPD   Y2, Y2
	VMULPD    (DI)(CX*8), Y0, Y4
	VMULPD    Y1, Y3, Y1
	VSUBPD    Y1, Y4, Y4
	VDIVPD    Y2, Y4, Y4
	VMAXPD    Y10, Y4, Y4
	VMINPD    Y9, Y4, Y4
	VCMPPD    $0x11, Y12, Y0, Y0                                // All bits set is a NaN.
	VORPD     Y0, Y4, Y4
	VMOVUPD   Y4, (DI)(CX*8)
	VANDNPD   Y5, Y0, Y5
	VMOVMSKPD Y5, AX
	SHLL      CX, AX
	ORL       AX, R8
	ADDQ      $(4*Sums__size), BX
	ADDQ      $4, CX
	CMPQ      CX, $const_PanelWidth
	JLT       lanes
	MOVL      R8, ret+40(FP)
	VZEROUPPER
	RET
