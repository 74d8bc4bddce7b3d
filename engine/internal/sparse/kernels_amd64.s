#include "go_asm.h"
#include "textflag.h"

// EACH_SUM applies OP to the byte offset and the register of each group of four sums.
#define EACH_SUM(OP) \
	OP(0, Y0);   \
	OP(32, Y1);  \
	OP(64, Y2);  \
	OP(96, Y3);  \
	OP(128, Y4); \
	OP(160, Y5); \
	OP(192, Y6); \
	OP(224, Y7)

#define LOAD(at, sum) VMOVUPD at(DI), sum
#define STORE(at, sum) VMOVUPD sum, at(DI)

// The row's value is in Y8, and its sample of the panel is at R8 + AX.
#define ADD_TERM(at, sum) \
	VMULPD at(R8)(AX*1), Y8, Y9; \
	VADDPD Y9, sum, sum

// DI products   SI row      R13 end of the rows   BX count   R8 panel   R9 endSample
// R10 sample indexes   R11 values   R12 length   CX index of the next value
TEXT ·multiplyPanelAVX2(SB), NOSPLIT, $0-88
	MOVQ  products_base+0(FP), DI
	MOVQ  rows_base+24(FP), SI
	MOVQ  rows_len+32(FP), R13
	MOVQ  counts_base+48(FP), BX
	MOVQ  p+72(FP), R8
	MOVQ  endSample+80(FP), R9
	IMULQ $Row__size, R13
	ADDQ  SI, R13
	JMP   test

row:
	MOVQ Row_SampleIndexes(SI), R10
	MOVQ Row_Values(SI), R11
	MOVQ (Row_Values+8)(SI), R12
	MOVL (BX), CX

	// Prefetch the next values of a later row, if there is one.
	LEAQ       (4*Row__size)(SI), DX
	CMPQ       DX, R13
	JAE        load
	MOVL       16(BX), AX
	MOVQ       Row_SampleIndexes(DX), R14
	PREFETCHT0 (R14)(AX*4)
	PREFETCHT0 64(R14)(AX*4)
	MOVQ       Row_Values(DX), R14
	PREFETCHT0 (R14)(AX*8)
	PREFETCHT0 64(R14)(AX*8)
	PREFETCHT0 128(R14)(AX*8)
	PREFETCHT0 (4*8*const_denseTileWidth)(DI)
	PREFETCHT0 (4*8*const_denseTileWidth+64)(DI)
	PREFETCHT0 (4*8*const_denseTileWidth+128)(DI)
	PREFETCHT0 (4*8*const_denseTileWidth+192)(DI)

load:
	EACH_SUM(LOAD)
	JMP  next
	PCALIGN $32

value:
	ANDL         $(const_panelSamples-1), AX
	SHLL         $8, AX                       // A sample of the panel has 256 bytes.
	VBROADCASTSD (R11)(CX*8), Y8
	EACH_SUM(ADD_TERM)
	INCQ         CX

next:
	CMPQ CX, R12
	JAE  done
	MOVL (R10)(CX*4), AX
	CMPQ AX, R9
	JB   value

done:
	EACH_SUM(STORE)
	MOVL CX, (BX)
	ADDQ $4, BX
	ADDQ $(8*const_denseTileWidth), DI
	ADDQ $Row__size, SI

test:
	CMPQ SI, R13
	JB   row
	VZEROUPPER
	RET

// SCATTER_TERM adds the term of list entry AX + k, with the row's value in X0.
#define SCATTER_TERM(k) \
	MOVWLZX (2*k)(R11)(AX*2), R13;    \
	VMULSD  (8*k)(R12)(AX*8), X0, X1; \
	VADDSD  (DI)(R13*8), X1, X1;      \
	VMOVSD  X1, (DI)(R13*8)

// The lists are at random addresses, so this loop differs from the portable one mainly by prefetching them.
//
// DI sums   SI sample index   R8 value   CX remaining values   R10 starts   R11 columns   R12 values
TEXT ·scatterAVX2(SB), NOSPLIT, $0-64
	MOVQ sums+0(FP), DI
	MOVQ row_SampleIndexes_base+8(FP), SI
	MOVQ row_SampleIndexes_len+16(FP), CX
	MOVQ row_Values_base+32(FP), R8
	MOVQ x+56(FP), AX
	MOVQ sampleIndex_starts(AX), R10
	MOVQ sampleIndex_columns(AX), R11
	MOVQ sampleIndex_values(AX), R12
	JMP  test

value:
	CMPQ       CX, $8
	JB         list
	MOVL       32(SI), DX
	PREFETCHT0 (R10)(DX*4)
	MOVL       16(SI), DX
	MOVL       (R10)(DX*4), AX
	PREFETCHT0 (R11)(AX*2)
	PREFETCHT0 64(R11)(AX*2)
	PREFETCHT0 (R12)(AX*8)
	PREFETCHT0 64(R12)(AX*8)
	PREFETCHT0 128(R12)(AX*8)
	PREFETCHT0 192(R12)(AX*8)
	PREFETCHT0 256(R12)(AX*8)
	PREFETCHT0 320(R12)(AX*8)
	PREFETCHT0 384(R12)(AX*8)

list:
	MOVL   (SI), DX
	MOVL   (R10)(DX*4), AX
	MOVL   4(R10)(DX*4), BX
	VMOVSD (R8), X0
	LEAQ   -4(BX), DX
	JMP    testFour

four:
	SCATTER_TERM(0)
	SCATTER_TERM(1)
	SCATTER_TERM(2)
	SCATTER_TERM(3)
	ADDQ $4, AX

testFour:
	CMPQ AX, DX
	JLE  four
	JMP  testOne

one:
	SCATTER_TERM(0)
	INCQ AX

testOne:
	CMPQ AX, BX
	JB   one
	ADDQ $4, SI
	ADDQ $8, R8

test:
	DECQ CX
	JGE  value
	RET
