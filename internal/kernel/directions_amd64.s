#include "go_asm.h"
#include "textflag.h"

// KEEP_PAIR appends at DI the directions of the staged pair k that the low byte of AX selects.
#define KEEP_PAIR(k) \
	VMOVDQU (16*k)(SI), X0; \
	VPSHUFD $0xe1, X0, X1;  \
	MOVL    AX, CX;         \
	MOVL    AX, DX;         \
	ANDL    $1, CX;         \
	ANDL    $2, DX;         \
	SHRQ    $8, AX;         \
	ADDL    CX, CX;         \
	VMOVDQU X0, (DI);       \
	LEAQ    (DI)(CX*8), DI; \
	VMOVDQU X1, (DI);       \
	LEAQ    (DI)(DX*8), DI

// The first loop stages every pair, and the second selects. In a single loop each store address would
// depend on a value, and delay the loads of the next pair.
TEXT ·selectDirectionsAVX2(SB), NOSPLIT, $0-56
	MOVQ   batch+0(FP), R10
	MOVQ   rows_base+8(FP), SI
	MOVQ   rows_len+16(FP), R8
	MOVQ   rowIndexes+32(FP), R9
	MOVQ   totals+40(FP), DX
	MOVQ   PairBatch_ColumnGenes(R10), BX
	LEAQ   PairBatch_staged(R10), DI
	LEAQ   PairBatch_directions(R10), R11
	VMOVSD PairBatch_Bias(R10), X8
	MOVQ   $0x3ff0000000000000, AX
	VMOVQ  AX, X9                         // 1
	BTSQ   $63, AX
	VMOVQ  AX, X10                        // -1
	MOVBLZX PairBatch_IsAbsolute(R10), AX
	SHLQ   $63, AX
	NOTQ   AX
	VMOVQ  AX, X11                        // the mask from a value to its sort key
	JMP    test

row:
	MOVQ   Row_Mask(SI), CX
	MOVL   (R9), AX
	ADDQ   $Row__size, SI
	ADDQ   $4, R9
	SHLQ   $5, AX
	ADDQ   PairBatch_RowGenes(R10), AX
	VMOVSD PairGene_Unit(AX), X6
	VMOVSD PairGene_Threshold(AX), X7
	MOVL   PairGene_Gene(AX), R12

pair:
	TZCNTQ    CX, AX
	SHLQ      $5, AX
	MOVL      PairGene_Gene(BX)(AX*1), R13
	CMPL      R12, R13
	JEQ       next
	VADDSD    (DX), X8, X0
	VMULSD    PairGene_Unit(BX)(AX*1), X6, X1
	VMOVHPD   PairGene_Threshold(BX)(AX*1), X7, X2
	VMULSD    X1, X0, X0
	VMINSD    X0, X9, X0                      // In this operand order, NaN is preserved.
	VMAXSD    X0, X10, X0
	VANDPD    X0, X11, X1
	VMOVDDUP  X1, X1
	VCMPPD    $13, X2, X1, X1
	VMOVMSKPD X1, AX
	MOVL      R12, Pair_A(DI)
	MOVL      R13, Pair_B(DI)
	VMOVSD    X0, Pair_Value(DI)
	MOVB      AX, (R11)
	ADDQ      $Pair__size, DI
	INCQ      R11

next:
	ADDQ $8, DX
	LEAQ -1(CX), AX
	ANDQ AX, CX
	JNZ  pair

test:
	DECQ R8
	JGE  row

	MOVQ $0, (R11)
	LEAQ PairBatch_directions(R10), R8
	LEAQ PairBatch_staged(R10), SI
	LEAQ PairBatch_selected(R10), DI
	MOVQ DI, BX

eight:
	MOVQ (R8), AX
	KEEP_PAIR(0)
	KEEP_PAIR(1)
	KEEP_PAIR(2)
	KEEP_PAIR(3)
	KEEP_PAIR(4)
	KEEP_PAIR(5)
	KEEP_PAIR(6)
	KEEP_PAIR(7)
	ADDQ $(8*Pair__size), SI
	ADDQ $8, R8
	CMPQ R8, R11
	JB   eight

	SUBQ BX, DI
	SHRQ $4, DI
	MOVQ DI, ret+48(FP)
	RET
