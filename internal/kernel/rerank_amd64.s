#include "go_asm.h"
#include "textflag.h"

DATA laneBits<>+0(SB)/8, $0x0008000400020001
DATA laneBits<>+8(SB)/8, $0x0080004000200010
DATA laneBits<>+16(SB)/8, $0x0800040002000100
DATA laneBits<>+24(SB)/8, $0x8000400020001000
GLOBL laneBits<>(SB), RODATA|NOPTR, $32

// DROPPED appends at R12, as 16-bit integers, the values of the samples that are missing only in the other gene.
#define DROPPED(values, own, other, word, cell, next) \
	XORL       BX, BX;              \
word:                               \
	MOVQ       (own)(BX*1), AX;     \
	ANDNQ      (other)(BX*1), AX, AX; \
	JZ         next;                \
cell:                               \
	TZCNTQ     AX, DX;              \
	LEAQ       (DX)(BX*8), DX;      \
	VCVTTSD2SI (values)(DX*8), DX;  \
	MOVW       DX, (R12);           \
	ADDQ       $2, R12;             \
	BLSRQ      AX, AX;              \
	JNZ        cell;                \
next:                               \
	ADDQ       $8, BX;              \
	LEAQ       (BX*8), DX;          \
	CMPQ       DX, CX;              \
	JLT        word

// RERANK leaves 16 values in out. Each has lost the sign of its difference from every value in [from, to).
#define RERANK(values, from, to, out, cell, done) \
	VCVTTPD2DQY  (values), X0;      \
	VCVTTPD2DQY  32(values), X1;    \
	VCVTTPD2DQY  64(values), X2;    \
	VCVTTPD2DQY  96(values), X3;    \
	VINSERTI128  $1, X2, Y0, Y0;    \
	VINSERTI128  $1, X3, Y1, Y1;    \
	VPACKSSDW    Y1, Y0, Y0;        \
	VMOVDQA      Y0, out;           \
	MOVQ         from, AX;          \
	CMPQ         AX, to;            \
	JEQ          done;              \
cell:                               \
	VPBROADCASTW (AX), Y1;          \
	VPSUBW       Y0, Y1, Y1;        \
	VPSIGNW      Y1, Y14, Y1;       \
	VPSUBW       Y1, out, out;      \
	ADDQ         $2, AX;            \
	CMPQ         AX, to;            \
	JNE          cell;              \
done:                               \
	ADDQ         $128, values

// TOTAL leaves the sum of a register's lanes in AX.
#define TOTAL(Y, X) \
	VEXTRACTI128 $1, Y, X0;  \
	VPADDD       X0, X, X0;  \
	VPHADDD      X0, X0, X0; \
	VPHADDD      X0, X0, X0; \
	VMOVD        X0, AX;     \
	MOVLQSX      AX, AX

// The frame holds up to rerankDropped values: x's from R10, and y's from R11 to R12.
TEXT ·rankSumsAVX2(SB), NOSPLIT, $384-48
	MOVQ x+0(FP), AX
	MOVQ RankVector_Values(AX), SI
	MOVQ RankVector_Missing(AX), R8
	MOVQ y+8(FP), AX
	MOVQ RankVector_Values(AX), DI
	MOVQ RankVector_Missing(AX), R9
	MOVQ sampleCount+16(FP), CX
	LEAQ (SP), R10
	MOVQ R10, R12
	DROPPED(SI, R8, R9, wordX, cellX, nextX)
	MOVQ R12, R11
	DROPPED(DI, R9, R8, wordY, cellY, nextY)

	VPXOR    Y10, Y10, Y10
	VPXOR    Y11, Y11, Y11
	VPXOR    Y12, Y12, Y12
	VPXOR    Y13, Y13, Y13
	VPCMPEQW Y14, Y14, Y14      // -1
	VMOVDQU  laneBits<>(SB), Y9

block:
	RERANK(SI, R10, R11, Y4, compareX, doneX)
	RERANK(DI, R11, R12, Y5, compareY, doneY)
	MOVWLZX (R8), AX
	ORW     (R9), AX
	CMPQ    CX, $16
	JGE     sum
	MOVL    $-1, DX // The padding counts as missing.
	SHLL    CX, DX
	ORL     DX, AX

sum:
	VMOVD        AX, X0
	VPBROADCASTW X0, Y0
	VPAND        Y9, Y0, Y0
	VPCMPEQW     Y13, Y0, Y0
	VPAND        Y0, Y4, Y4
	VPAND        Y0, Y5, Y5
	VPMADDWD     Y4, Y4, Y0
	VPMADDWD     Y4, Y5, Y1
	VPMADDWD     Y5, Y5, Y2
	VPADDD       Y0, Y10, Y10
	VPADDD       Y1, Y11, Y11
	VPADDD       Y2, Y12, Y12
	ADDQ         $2, R8
	ADDQ         $2, R9
	SUBQ         $16, CX
	JGT          block

	TOTAL(Y10, X10)
	MOVQ AX, ret_XX+24(FP)
	TOTAL(Y11, X11)
	MOVQ AX, ret_XY+32(FP)
	TOTAL(Y12, X12)
	MOVQ AX, ret_YY+40(FP)
	VZEROUPPER
	RET
