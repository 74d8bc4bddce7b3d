#include "textflag.h"

// NEXT_ROW leaves the address of a row's bytes in AX. It prefetches those of the next panel.
#define NEXT_ROW \
	MOVQ (BX), AX; \
	ADDQ DI, AX;   \
	ADDQ $8, BX;   \
	PREFETCHT1 127(AX)

#define ROUND_EIGHT(k, rounded) \
	VCVTDQ2PS (32*k)(SI), rounded;  \
	VMULPS    Y4, rounded, rounded; \
	VCVTPS2DQ rounded, rounded

// The packs work within each 128-bit half, and the indexes in Y5 restore the order.
#define COMPRESS_HALF(half) \
	ROUND_EIGHT((4*half), Y0);   \
	ROUND_EIGHT((4*half+1), Y1); \
	ROUND_EIGHT((4*half+2), Y2); \
	ROUND_EIGHT((4*half+3), Y3); \
	VPACKSSDW Y1, Y0, Y0;        \
	VPACKSSDW Y3, Y2, Y2;        \
	VPACKSSWB Y2, Y0, Y0;        \
	VPERMD    Y0, Y5, Y0;        \
	VMOVDQU   Y0, (32*half)(AX)

TEXT ·compressAVX2(SB), NOSPLIT, $0-44
	MOVQ         products+0(FP), DI
	MOVQ         rowOffsets_base+8(FP), BX
	MOVQ         rowOffsets_len+16(FP), CX
	MOVQ         sums+32(FP), SI
	VBROADCASTSS factor+40(FP), Y4
	MOVQ         $0x0703060205010400, AX
	VMOVQ        AX, X5
	VPMOVZXBD    X5, Y5
	JMP          test

row:
	NEXT_ROW
	COMPRESS_HALF(0)
	COMPRESS_HALF(1)
	ADDQ $256, SI

test:
	DECQ CX
	JGE  row
	VZEROUPPER
	RET

#define EXPAND_EIGHT(k) \
	VPMOVSXBD (8*k)(AX), Y0; \
	VPMULLD   Y4, Y0, Y0;    \
	VMOVDQU   Y0, (32*k)(SI)

TEXT ·expandAVX2(SB), NOSPLIT, $0-44
	MOVQ         products+0(FP), DI
	MOVQ         rowOffsets_base+8(FP), BX
	MOVQ         rowOffsets_len+16(FP), CX
	MOVQ         sums+32(FP), SI
	MOVL         quantum+40(FP), AX
	VMOVD        AX, X4
	VPBROADCASTD X4, Y4
	JMP          test

row:
	NEXT_ROW
	EXPAND_EIGHT(0)
	EXPAND_EIGHT(1)
	EXPAND_EIGHT(2)
	EXPAND_EIGHT(3)
	EXPAND_EIGHT(4)
	EXPAND_EIGHT(5)
	EXPAND_EIGHT(6)
	EXPAND_EIGHT(7)
	ADDQ $256, SI

test:
	DECQ CX
	JGE  row
	VZEROUPPER
	RET
