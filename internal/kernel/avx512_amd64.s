#include "go_asm.h"
#include "textflag.h"
#include "pairs_amd64.h"

// The 6 × 64 tile of sums is Z0 to Z23, and a group of the panel is Z24 to Z27.
#define START_ROW(r, s0, s1, s2, s3) \
	VPADDD (256*r)(DI), Z24, s0;     \
	VPADDD (256*r+64)(DI), Z25, s1;  \
	VPADDD (256*r+128)(DI), Z26, s2; \
	VPADDD (256*r+192)(DI), Z27, s3

#define MULTIPLY_ROW(row, s0, s1, s2, s3) \
	VPBROADCASTD (row)(DX*1), Z28; \
	VPDPBUSD     Z24, Z28, s0;     \
	VPDPBUSD     Z25, Z28, s1;     \
	VPDPBUSD     Z26, Z28, s2;     \
	VPDPBUSD     Z27, Z28, s3

#define STORE_ROW(r, s0, s1, s2, s3) \
	VMOVDQU32 s0, (256*r)(DI);     \
	VMOVDQU32 s1, (256*r+64)(DI);  \
	VMOVDQU32 s2, (256*r+128)(DI); \
	VMOVDQU32 s3, (256*r+192)(DI)

#define NEXT_LINES \
	VMOVDQU32 (SI), Z24;       \
	VMOVDQU32 (SI)(BX*1), Z25; \
	VMOVDQU32 (SI)(BX*2), Z26; \
	VMOVDQU32 (SI)(AX*1), Z27; \
	ADDQ      $64, SI

TEXT ·multiplyAVX512(SB), NOSPLIT, $0-40
	MOVQ sums+0(FP), DI
	MOVQ rows+8(FP), AX
	MOVQ offset+16(FP), DX
	MOVQ span+24(FP), SI
	MOVQ groups+32(FP), CX
	LOAD_ROWS
	LEAQ 1(CX), BX
	SHLQ $6, BX           // bytes in a micro-panel
	LEAQ (BX)(BX*2), AX

	NEXT_LINES // the bias
	START_ROW(0, Z0, Z1, Z2, Z3)
	START_ROW(1, Z4, Z5, Z6, Z7)
	START_ROW(2, Z8, Z9, Z10, Z11)
	START_ROW(3, Z12, Z13, Z14, Z15)
	START_ROW(4, Z16, Z17, Z18, Z19)
	START_ROW(5, Z20, Z21, Z22, Z23)
	PCALIGN $64

group:
	NEXT_LINES
	MULTIPLY_ROW(R8, Z0, Z1, Z2, Z3)
	MULTIPLY_ROW(R9, Z4, Z5, Z6, Z7)
	MULTIPLY_ROW(R10, Z8, Z9, Z10, Z11)
	MULTIPLY_ROW(R11, Z12, Z13, Z14, Z15)
	MULTIPLY_ROW(R12, Z16, Z17, Z18, Z19)
	MULTIPLY_ROW(R13, Z20, Z21, Z22, Z23)
	ADDQ $4, DX
	DECQ CX
	JNZ  group

	STORE_ROW(0, Z0, Z1, Z2, Z3)
	STORE_ROW(1, Z4, Z5, Z6, Z7)
	STORE_ROW(2, Z8, Z9, Z10, Z11)
	STORE_ROW(3, Z12, Z13, Z14, Z15)
	STORE_ROW(4, Z16, Z17, Z18, Z19)
	STORE_ROW(5, Z20, Z21, Z22, Z23)
	VZEROUPPER
	RET

// The row's GeneScreen is in Z0 to Z2 and the sign mask in Z3.
#define SELECT_PANEL(p) \
	VCVTDQ2PS (64*p)(SI), Z4;                 \
	VPANDD    Z3, Z4, Z4;                     \
	VMULPS    (PanelScreen_Step+64*p)(BX), Z4, Z4;  \
	VMULPS    Z0, Z4, Z4;                     \
	VADDPS    (PanelScreen_Margin+64*p)(BX), Z1, Z5; \
	VADDPS    Z5, Z4, Z4;                     \
	VMINPS    (PanelScreen_Threshold+64*p)(BX), Z2, Z5; \
	VCMPPS    $13, Z5, Z4, K1;                \
	KMOVW     K1, (2*p)(DI)

TEXT ·selectAVX512(SB), NOSPLIT, $0-84
	MOVQ         masks_base+0(FP), DI
	MOVQ         masks_len+8(FP), CX
	MOVQ         sums_base+24(FP), SI
	MOVQ         rows_base+48(FP), DX
	MOVQ         columns+72(FP), BX
	MOVL         signMask+80(FP), AX
	VPBROADCASTD AX, Z3
	JMP          test

row:
	VBROADCASTSS GeneScreen_Step(DX), Z0
	VBROADCASTSS GeneScreen_Margin(DX), Z1
	VBROADCASTSS GeneScreen_Threshold(DX), Z2
	SELECT_PANEL(0)
	SELECT_PANEL(1)
	SELECT_PANEL(2)
	SELECT_PANEL(3)
	ADDQ         $8, DI
	ADDQ         $256, SI
	ADDQ         $GeneScreen__size, DX

test:
	DECQ CX
	JGE  row
	VZEROUPPER
	RET

// Z0 sums high·high, and Z1 and Z2 the two cross terms.
#define REFINE_LINE(k, high, low) \
	VMOVDQU32 (64*k)(AX), Z3;           \
	VPDPWSSD  Z3, high, Z0;             \
	VPDPWSSD  Z3, low, Z1;              \
	VPDPWSSD  (256+64*k)(AX), high, Z2

TEXT ·refineAVX512(SB), NOSPLIT, $0-40
	MOVQ lanes+0(FP), DI
	MOVQ pairs+8(FP), BX
	MOVQ offset+16(FP), DX
	MOVQ next+24(FP), R10
	MOVQ nextOffset+32(FP), R12
	MOVQ Pairs_Used(R10), R11
	OPEN_PAIRS
	JMP  test

row:
	NEXT_ROW
	ADDQ      DX, R9
	VMOVDQU32 0(R9), Z8
	VMOVDQU32 64(R9), Z9
	VMOVDQU32 128(R9), Z10
	VMOVDQU32 192(R9), Z11
	VMOVDQU32 256(R9), Z12
	VMOVDQU32 320(R9), Z13
	VMOVDQU32 384(R9), Z14
	VMOVDQU32 448(R9), Z15
	PREFETCH_AHEAD(PREFETCH_512, 2)

pair:
	NEXT_COLUMN
	ADDQ      DX, AX
	VMOVDQU32 (AX), Z3
	VMOVDQU32 (DI), Z0
	VPDPWSSD  Z3, Z8, Z0
	VPMADDWD  Z3, Z12, Z1
	VPMADDWD  256(AX), Z8, Z2
	REFINE_LINE(1, Z9, Z13)
	REFINE_LINE(2, Z10, Z14)
	REFINE_LINE(3, Z11, Z15)
	VPADDD    Z2, Z1, Z1
	VPSRAD    $const_LimbBits, Z1, Z1
	VPADDD    Z1, Z0, Z0
	VMOVDQU32 Z0, (DI)
	ADDQ      $64, DI
	BLSRQ     CX, CX
	JNZ       pair

test:
	CMPQ SI, R8
	JB   row
	VZEROUPPER
	RET

TEXT ·dotsAVX512(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ pairs+8(FP), BX
	MOVQ n+16(FP), R10
	SHLQ $3, R10
	OPEN_PAIRS
	JMP  test

row:
	NEXT_ROW

pair:
	NEXT_COLUMN
	VXORPD X0, X0, X0
	VXORPD X1, X1, X1
	XORL   DX, DX

samples:
	VMOVUPD     (R9)(DX*1), Z2
	VMOVUPD     64(R9)(DX*1), Z3
	VFMADD231PD (AX)(DX*1), Z2, Z0
	VFMADD231PD 64(AX)(DX*1), Z3, Z1
	SUBQ        $-128, DX
	CMPQ        DX, R10
	JB          samples

	VADDPD        Z1, Z0, Z0
	VEXTRACTF64X4 $1, Z0, Y1
	VADDPD        Y1, Y0, Y0
	STORE_SUM
	BLSRQ         CX, CX
	JNZ           pair

test:
	CMPQ SI, R8
	JB   row
	VZEROUPPER
	RET
