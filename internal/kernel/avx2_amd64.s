#include "funcdata.h"
#include "go_asm.h"
#include "textflag.h"
#include "pairs_amd64.h"

// A 6 × 16 tile of 16-bit half sums is Y0 to Y11, and a group is Y12 and Y13.
#define START_ROW(s0, s1) \
	VMOVDQU (SI), s0; \
	VMOVDQU 32(SI), s1

#define MULTIPLY_ROW(k, row, s0, s1) \
	VPBROADCASTD (4*k)(row)(DX*1), Y14; \
	VPMADDUBSW   Y12, Y14, Y15;    \
	VPMADDUBSW   Y13, Y14, Y14;    \
	VPADDW       Y15, s0, s0;      \
	VPADDW       Y14, s1, s1

#define MULTIPLY_GROUP(k) \
	VMOVDQU (64*k)(SI), Y12;        \
	VMOVDQU (64*k+32)(SI), Y13;     \
	MULTIPLY_ROW(k, R8, Y0, Y1);    \
	MULTIPLY_ROW(k, R9, Y2, Y3);    \
	MULTIPLY_ROW(k, R10, Y4, Y5);   \
	MULTIPLY_ROW(k, R11, Y6, Y7);   \
	MULTIPLY_ROW(k, R12, Y8, Y9);   \
	MULTIPLY_ROW(k, R13, Y10, Y11)

// Multiplying by the ones in Y12 widens and adds the two halves.
#define STORE_ROW(r, s0, s1) \
	VPMADDWD Y12, s0, s0;            \
	VPMADDWD Y12, s1, s1;            \
	VPADDD   (256*r)(DI), s0, s0;    \
	VPADDD   (256*r+32)(DI), s1, s1; \
	VMOVDQU  s0, (256*r)(DI);        \
	VMOVDQU  s1, (256*r+32)(DI)

TEXT ·multiplyAVX2(SB), NOSPLIT, $0-40
	MOVQ sums+0(FP), DI
	MOVQ rows+8(FP), AX
	MOVQ span+24(FP), SI
	LOAD_ROWS
	MOVQ $4, BX

panel:
	MOVQ offset+16(FP), DX
	MOVQ groups+32(FP), CX
	START_ROW(Y0, Y1)
	START_ROW(Y2, Y3)
	START_ROW(Y4, Y5)
	START_ROW(Y6, Y7)
	START_ROW(Y8, Y9)
	START_ROW(Y10, Y11)
	ADDQ $64, SI
	JMP  test
	PCALIGN $32

four:
	MULTIPLY_GROUP(0)
	MULTIPLY_GROUP(1)
	MULTIPLY_GROUP(2)
	MULTIPLY_GROUP(3)
	ADDQ $256, SI
	ADDQ $16, DX

test:
	SUBQ $4, CX
	JGE  four
	ADDQ $4, CX
	JZ   store

one:
	MULTIPLY_GROUP(0)
	ADDQ $64, SI
	ADDQ $4, DX
	DECQ CX
	JNZ  one

store:
	VPCMPEQW Y12, Y12, Y12
	VPSRLW   $15, Y12, Y12
	STORE_ROW(0, Y0, Y1)
	STORE_ROW(1, Y2, Y3)
	STORE_ROW(2, Y4, Y5)
	STORE_ROW(3, Y6, Y7)
	STORE_ROW(4, Y8, Y9)
	STORE_ROW(5, Y10, Y11)
	ADDQ     $64, DI
	DECQ     BX
	JNZ      panel
	VZEROUPPER
	RET

#define START_EIGHT(p, column) \
	VPADDD  column, Y8, Y9; \
	VMOVDQU Y9, (32*p)(DI)

TEXT ·startSumsAVX2(SB), NOSPLIT, $0-56
	MOVQ    sums_base+0(FP), DI
	MOVQ    sums_len+8(FP), CX
	MOVQ    rowTerms_base+24(FP), SI
	MOVQ    columnTerms+48(FP), AX
	VMOVDQU 0(AX), Y0
	VMOVDQU 32(AX), Y1
	VMOVDQU 64(AX), Y2
	VMOVDQU 96(AX), Y3
	VMOVDQU 128(AX), Y4
	VMOVDQU 160(AX), Y5
	VMOVDQU 192(AX), Y6
	VMOVDQU 224(AX), Y7
	JMP     test

row:
	VPBROADCASTD (SI), Y8
	START_EIGHT(0, Y0)
	START_EIGHT(1, Y1)
	START_EIGHT(2, Y2)
	START_EIGHT(3, Y3)
	START_EIGHT(4, Y4)
	START_EIGHT(5, Y5)
	START_EIGHT(6, Y6)
	START_EIGHT(7, Y7)
	ADDQ         $4, SI
	ADDQ         $256, DI

test:
	DECQ CX
	JGE  row
	VZEROUPPER
	RET

// The row's GeneScreen is in Y0 to Y2 and the sign mask in Y3.
#define SELECT_EIGHT(p) \
	VCVTDQ2PS (32*p)(SI), Y4;                 \
	VPAND     Y3, Y4, Y4;                     \
	VMULPS    (PanelScreen_Step+32*p)(BX), Y4, Y4;  \
	VMULPS    Y0, Y4, Y4;                     \
	VADDPS    (PanelScreen_Margin+32*p)(BX), Y1, Y5; \
	VADDPS    Y5, Y4, Y4;                     \
	VMINPS    (PanelScreen_Threshold+32*p)(BX), Y2, Y5; \
	VCMPPS    $13, Y5, Y4, Y4;                \
	VMOVMSKPS Y4, AX;                         \
	MOVB      AX, p(DI)

TEXT ·selectAVX2(SB), NOSPLIT, $0-84
	MOVQ         masks_base+0(FP), DI
	MOVQ         masks_len+8(FP), CX
	MOVQ         sums_base+24(FP), SI
	MOVQ         rows_base+48(FP), DX
	MOVQ         columns+72(FP), BX
	MOVL         signMask+80(FP), AX
	VMOVD        AX, X3
	VPBROADCASTD X3, Y3
	JMP          test

row:
	VBROADCASTSS GeneScreen_Step(DX), Y0
	VBROADCASTSS GeneScreen_Margin(DX), Y1
	VBROADCASTSS GeneScreen_Threshold(DX), Y2
	SELECT_EIGHT(0)
	SELECT_EIGHT(1)
	SELECT_EIGHT(2)
	SELECT_EIGHT(3)
	SELECT_EIGHT(4)
	SELECT_EIGHT(5)
	SELECT_EIGHT(6)
	SELECT_EIGHT(7)
	ADDQ         $8, DI
	ADDQ         $256, SI
	ADDQ         $GeneScreen__size, DX

test:
	DECQ CX
	JGE  row
	VZEROUPPER
	RET

// A segment has eight lanes. The row's high limbs are in Y8 to Y11, and its low
// limbs in Y12 to Y15. Y0 sums high·high, and Y1 the cross terms.
#define REFINE_STEP(at, high, low) \
	VMOVDQU  (at)(AX), Y2;           \
	VPMADDWD Y2, high, Y3;           \
	VPMADDWD Y2, low, Y2;            \
	VPMADDWD (128+at)(AX), high, Y4; \
	VPADDD   Y3, Y0, Y0;             \
	VPADDD   Y4, Y2, Y2;             \
	VPADDD   Y2, Y1, Y1

#define LOAD_SEGMENT(from) \
	VMOVDQU 0(from), Y8;    \
	VMOVDQU 32(from), Y9;   \
	VMOVDQU 64(from), Y10;  \
	VMOVDQU 96(from), Y11;  \
	VMOVDQU 128(from), Y12; \
	VMOVDQU 160(from), Y13; \
	VMOVDQU 192(from), Y14; \
	VMOVDQU 224(from), Y15

// The columns' segments are first copied to 16 KiB of the stack, at R13. A pair's address then
// needs no load, and the segments cannot evict each other from the L1 cache.
TEXT ·refineAVX2(SB), 0, $16448-40
	NO_LOCAL_POINTERS
	LEAQ 63(SP), R13
	ANDQ $-64, R13
	MOVQ lanes+0(FP), DI
	MOVQ pairs+8(FP), BX
	MOVQ offset+16(FP), DX
	MOVQ next+24(FP), R10
	MOVQ nextOffset+32(FP), R12
	MOVQ Pairs_Used(R10), R11
	MOVQ Pairs_Used(BX), CX
	OPEN_PAIRS

	TESTQ CX, CX
	JZ    test

column:
	TZCNTQ  CX, AX
	MOVQ    (BX)(AX*8), R9
	ADDQ    DX, R9
	SHLQ    $8, AX
	ADDQ    R13, AX
	LOAD_SEGMENT(R9)
	VMOVDQA Y8, 0(AX)
	VMOVDQA Y9, 32(AX)
	VMOVDQA Y10, 64(AX)
	VMOVDQA Y11, 96(AX)
	VMOVDQA Y12, 128(AX)
	VMOVDQA Y13, 160(AX)
	VMOVDQA Y14, 192(AX)
	VMOVDQA Y15, 224(AX)
	BLSRQ   CX, CX
	JNZ     column

row:
	NEXT_ROW
	ADDQ DX, R9
	LOAD_SEGMENT(R9)
	PREFETCH_AHEAD(PREFETCH_256, 8)
	PCALIGN $32

pair:
	TZCNTQ   CX, AX
	SHLQ     $8, AX
	ADDQ     R13, AX
	VMOVDQU  (AX), Y2
	VPMADDWD Y2, Y8, Y0
	VPMADDWD Y2, Y12, Y2
	VPMADDWD 128(AX), Y8, Y1
	VPADDD   Y2, Y1, Y1
	REFINE_STEP(32, Y9, Y13)
	REFINE_STEP(64, Y10, Y14)
	REFINE_STEP(96, Y11, Y15)
	VPADDD   (DI), Y0, Y0
	VPSRAD   $const_LimbBits, Y1, Y1
	VPADDD   Y1, Y0, Y0
	VMOVDQU  Y0, (DI)
	ADDQ     $32, DI
	LEAQ     -1(CX), AX
	ANDQ     AX, CX
	JNZ      pair

test:
	CMPQ SI, R8
	JB   row
	VZEROUPPER
	RET

// WIDEN_8 and WIDEN_16 leave four partial sums of the lanes at the byte offset
// at in sum, and zero the lanes. Doubles hold these integers exactly, so the
// order of the additions does not matter.
#define WIDEN_8(at, sum) \
	VCVTDQ2PD (at)(SI), sum;   \
	VCVTDQ2PD (at+16)(SI), Y4; \
	VADDPD    Y4, sum, sum;    \
	VMOVDQU   Y7, (at)(SI)

#define WIDEN_16(at, sum) \
	WIDEN_8(at, sum);   \
	WIDEN_8(at+32, Y5); \
	VADDPD Y5, sum, sum

// FOLD is the body of a Fold whose pairs have pairBytes of lanes each.
#define FOLD(WIDEN, pairBytes) \
	VPXOR      Y7, Y7, Y7;        \
	JMP        test;              \
four:                             \
	WIDEN(0, Y0);                 \
	WIDEN(pairBytes, Y1);         \
	WIDEN(2*pairBytes, Y2);       \
	WIDEN(3*pairBytes, Y3);       \
	VHADDPD    Y1, Y0, Y0;        \
	VHADDPD    Y3, Y2, Y2;        \
	VPERM2F128 $0x21, Y2, Y0, Y1; \
	VBLENDPD   $12, Y2, Y0, Y0;   \
	VADDPD     Y1, Y0, Y0;        \
	VADDPD     (DI), Y0, Y0;      \
	VMOVUPD    Y0, (DI);          \
	ADDQ       $(4*pairBytes), SI; \
	ADDQ       $32, DI;           \
test:                             \
	SUBQ       $4, CX;            \
	JGE        four;              \
	VZEROUPPER

TEXT ·fold8AVX2(SB), NOSPLIT, $0-24
	MOVQ totals+0(FP), DI
	MOVQ lanes+8(FP), SI
	MOVQ pairCount+16(FP), CX
	FOLD(WIDEN_8, 32)
	RET

TEXT ·fold16AVX2(SB), NOSPLIT, $0-24
	MOVQ totals+0(FP), DI
	MOVQ lanes+8(FP), SI
	MOVQ pairCount+16(FP), CX
	FOLD(WIDEN_16, 64)
	RET

// The sums of the column at AX are Y0 to Y3, and those of the column at R12 are Y5 to Y8.
#define DOT_STEP(at, first, second) \
	VMOVUPD     (at)(R9)(DX*1), Y4;        \
	VFMADD231PD (at)(AX)(DX*1), Y4, first; \
	VFMADD231PD (at)(R12)(DX*1), Y4, second

#define CLEAR_SUMS(s0, s1, s2, s3) \
	VXORPD s0, s0, s0; \
	VXORPD s1, s1, s1; \
	VXORPD s2, s2, s2; \
	VXORPD s3, s3, s3

#define ADD_SUMS(s0, s1, s2, s3) \
	VADDPD s2, s0, s0; \
	VADDPD s3, s1, s1; \
	VADDPD s1, s0, s0

// Two pairs share each load of the row. A row's last pair, if it is alone, is computed twice.
TEXT ·dotsAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ pairs+8(FP), BX
	MOVQ n+16(FP), R10
	SHLQ $3, R10
	OPEN_PAIRS
	JMP  test

row:
	NEXT_ROW
	LEAQ    -Row__size(SI), R13
	CMPQ    SI, R8
	CMOVQCS SI, R13
	MOVQ    Row_Data(R13), R13 // the next row, or this one if it is the last

pairs:
	NEXT_COLUMN
	BLSRQ   CX, R11
	CMOVQNE R11, CX
	TZCNTQ  CX, R12
	MOVQ    (BX)(R12*8), R12
	CLEAR_SUMS(X0, X1, X2, X3)
	CLEAR_SUMS(X5, X6, X7, X8)
	XORL    DX, DX

samples:
	DOT_STEP(0, Y0, Y5)
	DOT_STEP(32, Y1, Y6)
	DOT_STEP(64, Y2, Y7)
	DOT_STEP(96, Y3, Y8)
	PREFETCHT1 (R13)(DX*1)
	PREFETCHT1 64(R13)(DX*1)
	SUBQ $-128, DX
	CMPQ DX, R10
	JB   samples

	ADD_SUMS(Y0, Y1, Y2, Y3)
	STORE_SUM
	TESTQ   R11, R11
	JZ      test
	ADD_SUMS(Y5, Y6, Y7, Y8)
	VMOVUPD Y5, Y0
	STORE_SUM
	BLSRQ   CX, CX
	JNZ     pairs

test:
	CMPQ SI, R8
	JB   row
	VZEROUPPER
	RET
