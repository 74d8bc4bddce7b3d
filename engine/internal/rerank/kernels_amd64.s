#include "textflag.h"

// OFFSET loads a 16-bit index, in the form in which (base)(register*8) addresses its lanes.
#define OFFSET(index, register) \
	MOVWLZX index, register; \
	ADDL    register, register

// RANK adds the weights of one sample to X0, and stores the result where they are not zero.
#define RANK(at) \
	OFFSET(at(BX), AX);     \
	VMOVDQU (SI)(AX*8), X1; \
	VPADDW  X1, X0, X0;     \
	VPSIGNW X1, X0, X1;     \
	VMOVDQU X1, (DI)(AX*8)

TEXT ·rankDistinctAVX2(SB), NOSPLIT, $0-88
	MOVQ     ranks_base+0(FP), DI
	MOVQ     weights_base+24(FP), SI
	MOVQ     samples_base+48(FP), BX
	MOVQ     samples_len+56(FP), DX
	MOVQ     presentCount+72(FP), CX
	LEAQ     (BX)(DX*2), DX
	LEAQ     (BX)(CX*2), CX
	LEAQ     -8(CX), R8
	VPCMPEQW X0, X0, X0              // -1
	VPCMPEQW X3, X3, X3
	VPXOR    X2, X2, X2
	JMP      testFour

four:
	RANK(0)
	RANK(2)
	RANK(4)
	RANK(6)
	ADDQ $8, BX

testFour:
	CMPQ BX, R8
	JLE  four
	JMP  testOne

one:
	RANK(0)
	ADDQ $2, BX

testOne:
	CMPQ BX, CX
	JLT  one
	JMP  testMissing

missing:
	OFFSET((BX), AX)
	VMOVDQU X2, (DI)(AX*8)
	ADDQ    $2, BX

testMissing:
	CMPQ    BX, DX
	JLT     missing
	VPSUBW  X3, X0, X0
	VPSRLW  $1, X0, X0
	MOVQ    sharedCounts+80(FP), AX
	VMOVDQU X0, (AX)
	RET

// A gene with ties has at least two samples.
TEXT ·rankTiedAVX2(SB), NOSPLIT, $0-120
	MOVQ  ranks_base+0(FP), DI
	MOVQ  weights_base+24(FP), SI
	MOVQ  samples_base+48(FP), BX
	MOVQ  samples_len+56(FP), CX
	MOVQ  prefixSums_base+96(FP), R8
	MOVQ  R8, R9
	VPXOR X0, X0, X0

prefix:
	OFFSET((BX), AX)
	VPADDW  (SI)(AX*8), X0, X0
	ADDQ    $16, R9
	VMOVDQU X0, (R9)
	ADDQ    $2, BX
	DECQ    CX
	JNZ     prefix
	MOVQ    tieRanges_base+72(FP), BX
	MOVQ    tieRanges_len+80(FP), CX
	SHLQ    $2, CX
	XORL    R9, R9

sample:
	OFFSET((BX)(R9*1), AX)
	OFFSET(2(BX)(R9*1), DX)
	VMOVDQU (R8)(AX*8), X0
	VPAVGW  (R8)(DX*8), X0, X0
	VPSIGNW (SI)(R9*4), X0, X0
	VMOVDQU X0, (DI)(R9*4)
	ADDQ    $4, R9
	CMPQ    R9, CX
	JLT     sample
	RET

TEXT ·sumSquaresAVX2(SB), NOSPLIT, $0-56
	MOVQ  ranks_base+0(FP), SI
	MOVQ  ranks_len+8(FP), CX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1

group:
	VMOVDQU      (SI), Y2
	VPUNPCKHWD   32(SI), Y2, Y3
	VPUNPCKLWD   32(SI), Y2, Y2
	VPMADDWD     Y2, Y2, Y2
	VPMADDWD     Y3, Y3, Y3
	VPADDD       Y2, Y0, Y0
	VPADDD       Y3, Y1, Y1
	ADDQ         $64, SI
	SUBQ         $4, CX
	JGT          group
	VPERM2I128   $0x20, Y1, Y0, Y2
	VPERM2I128   $0x31, Y1, Y0, Y3
	VPADDD       Y2, Y3, Y0
	LEAQ         sums+24(FP), DI
	VMOVDQU      Y0, (DI)
	VZEROUPPER
	RET

// PAIRS loads four samples of four genes, DX bytes apart. In each half of a register, a 32-bit
// element then holds two samples of one lane: of the lower four lanes or of the upper four.
#define PAIRS(UNPACK, base, a, b, c, d) \
	VMOVDQU (base), a;             \
	VMOVDQU (base)(DX*1), b;       \
	VMOVDQU (base)(DX*2), c;       \
	VMOVDQU (base)(BX*1), d;       \
	UNPACK  32(base), a, a;        \
	UNPACK  32(base)(DX*1), b, b;  \
	UNPACK  32(base)(DX*2), c, c;  \
	UNPACK  32(base)(BX*1), d, d

#define ACCUMULATE(x, y, at) \
	VPMADDWD x, y, y;        \
	VPADDD   (at)(R12), y, y; \
	VMOVDQA  y, (at)(R12)

// QUADRANT multiplies four rows by four columns, whose 4 × 4 elements it transposes. The
// accumulators of a row take 64 bytes at R12.
#define QUADRANT(ROW_UNPACK, rowBase, COLUMN_UNPACK, columnBase, at) \
	PAIRS(COLUMN_UNPACK, columnBase, Y0, Y1, Y2, Y3); \
	PAIRS(ROW_UNPACK, rowBase, Y8, Y9, Y10, Y11);     \
	VPUNPCKLDQ  Y1, Y0, Y4;                           \
	VPUNPCKHDQ  Y1, Y0, Y5;                           \
	VPUNPCKLDQ  Y3, Y2, Y6;                           \
	VPUNPCKHDQ  Y3, Y2, Y7;                           \
	VPUNPCKLQDQ Y6, Y4, Y0;                           \
	VPUNPCKHQDQ Y6, Y4, Y1;                           \
	VPUNPCKLQDQ Y7, Y5, Y2;                           \
	VPUNPCKHQDQ Y7, Y5, Y3;                           \
	ACCUMULATE(Y8, Y0, at);                           \
	ACCUMULATE(Y9, Y1, at+64);                        \
	ACCUMULATE(Y10, Y2, at+128);                      \
	ACCUMULATE(Y11, Y3, at+192)

TEXT ·multiplyAVX2(SB), 0, $544-320
	MOVQ  rows_base+0(FP), R8
	MOVQ  columns_base+24(FP), R10
	MOVQ  stride+48(FP), DX
	MOVQ  sampleCount+56(FP), CX
	SHLQ  $4, DX
	LEAQ  (DX)(DX*2), BX
	LEAQ  (R8)(DX*4), R9
	LEAQ  (R10)(DX*4), R11
	LEAQ  31(SP), R12
	ANDQ  $-32, R12
	VPXOR Y0, Y0, Y0
	MOVQ  $480, AX

zero:
	VMOVDQA Y0, (R12)(AX*1)
	SUBQ    $32, AX
	JGE     zero

group:
	QUADRANT(VPUNPCKLWD, R8, VPUNPCKLWD, R10, 0)
	QUADRANT(VPUNPCKHWD, R8, VPUNPCKLWD, R11, 32)
	QUADRANT(VPUNPCKLWD, R9, VPUNPCKHWD, R10, 256)
	QUADRANT(VPUNPCKHWD, R9, VPUNPCKHWD, R11, 288)
	ADDQ $64, R8
	ADDQ $64, R9
	ADDQ $64, R10
	ADDQ $64, R11
	SUBQ $4, CX
	JGT  group
	LEAQ sums+64(FP), DI
	MOVQ $240, AX

total:
	VMOVDQA (R12)(AX*2), X0
	VPADDD  16(R12)(AX*2), X0, X0
	VMOVDQU X0, (DI)(AX*1)
	SUBQ    $16, AX
	JGE     total
	VZEROUPPER
	RET
