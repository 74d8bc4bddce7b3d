#include "go_asm.h"
#include "textflag.h"

DATA constants<>+0(SB)/8, $1.0
DATA constants<>+8(SB)/8, $1e-15
DATA constants<>+16(SB)/8, $0x7fffffffffffffff
DATA constants<>+24(SB)/8, $0x4330000000000000
GLOBL constants<>(SB), RODATA|NOPTR, $32

#define ONE constants<>+0(SB)
#define MIN_ADJACENCY constants<>+8(SB)
#define MAGNITUDE_MASK constants<>+16(SB)
#define TWO_TO_THE_52 constants<>+24(SB)

#define START(at, base, result) \
	VADDPD  at(DI), Y15, base; \
	VMULPD  Y14, base, base;   \
	VMOVAPD Y12, result

// The comparison is false for NaN.
#define FINISH(at, result) \
	VANDPD  Y10, result, result;    \
	VCMPPD  $0x1d, Y11, result, Y8; \
	VANDPD  at(DI), Y13, Y9;        \
	VORPD   Y9, result, result;     \
	VANDPD  Y8, result, result;     \
	VMOVUPD result, at(DI)

// Y0 to Y3 are the repeated squares, and Y4 to Y7 the products.
TEXT ·raiseToPowerAVX2(SB), NOSPLIT, $0-56
	MOVQ         correlations_base+0(FP), DI
	MOVQ         correlations_len+8(FP), CX
	VBROADCASTSD shift+32(FP), Y15
	VBROADCASTSD scale+40(FP), Y14
	VBROADCASTSD signMask+48(FP), Y13
	VBROADCASTSD ONE, Y12
	VBROADCASTSD MIN_ADJACENCY, Y11
	VBROADCASTSD MAGNITUDE_MASK, Y10
	JMP          next

values:
	MOVQ power+24(FP), AX
	START(0, Y0, Y4)
	START(32, Y1, Y5)
	START(64, Y2, Y6)
	START(96, Y3, Y7)

bit:
	TESTB  $1, AX
	JZ     square
	VMULPD Y0, Y4, Y4
	VMULPD Y1, Y5, Y5
	VMULPD Y2, Y6, Y6
	VMULPD Y3, Y7, Y7

square:
	VMULPD Y0, Y0, Y0
	VMULPD Y1, Y1, Y1
	VMULPD Y2, Y2, Y2
	VMULPD Y3, Y3, Y3
	SHRQ   $1, AX
	JNZ    bit
	FINISH(0, Y4)
	FINISH(32, Y5)
	FINISH(64, Y6)
	FINISH(96, Y7)
	ADDQ   $128, DI

next:
	SUBQ $const_vectorWidth, CX
	JGE  values
	VZEROUPPER
	RET

// Adding 2^52 rounds a number to an integer, and leaves that in the low bits.
#define ADD_POWER(at) \
	VMOVUPD at(SI)(AX*8), Y0;     \
	VMULPD  at(BX)(AX*8), Y0, Y0; \
	VMOVUPD Y0, at(SI)(AX*8);     \
	VADDPD  Y15, Y0, Y0;          \
	VPSUBQ  Y15, Y0, Y0;          \
	VPADDQ  Y0, Y1, Y1;           \
	VPADDQ  at(DI)(AX*8), Y0, Y0; \
	VMOVDQU Y0, at(DI)(AX*8)

TEXT ·addNextPowerAVX2(SB), NOSPLIT, $0-80
	MOVQ         sums_base+0(FP), DI
	MOVQ         powers_base+24(FP), SI
	MOVQ         factors_base+48(FP), BX
	VBROADCASTSD TWO_TO_THE_52, Y15
	VPXOR        Y1, Y1, Y1
	XORL         AX, AX
	JMP          next

values:
	ADD_POWER(0)
	ADD_POWER(32)
	ADD_POWER(64)
	ADD_POWER(96)
	ADDQ $const_vectorWidth, AX

next:
	CMPQ         AX, factors_len+56(FP)
	JLT          values
	VEXTRACTI128 $1, Y1, X0
	VPADDQ       X0, X1, X1
	VPSRLDQ      $8, X1, X0
	VPADDQ       X0, X1, X1
	VMOVQ        X1, total+72(FP)
	VZEROUPPER
	RET
