#include "go_asm.h"
#include "textflag.h"

#define COMPUTE_EIGHT(k) \
	VCVTDQ2PS (32*k)(SI), Y2;     \
	VMULPS    (32*k)(DX), Y0, Y3; \
	VMULPS    Y3, Y2, Y2;         \
	VANDPS    Y1, Y2, Y2;         \
	VMOVUPS   Y2, (32*k)(DI)

// COMPUTE_SIXTEEN also prefetches the same line of the next row, which the caller requests next.
#define COMPUTE_SIXTEEN(line) \
	COMPUTE_EIGHT(2*line);     \
	COMPUTE_EIGHT((2*line+1)); \
	PREFETCHT1 (256+64*line)(SI)

TEXT ·computeKeysAVX2(SB), NOSPLIT, $0-88
	MOVQ         keys_base+0(FP), DI
	MOVQ         keys_len+8(FP), CX
	MOVQ         steps_base+24(FP), DX
	MOVQ         sums_base+48(FP), SI
	MOVQ         sumStride+72(FP), BX
	VBROADCASTSS rowStep+80(FP), Y0
	MOVL         signMask+84(FP), AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	SHLQ         $8, BX
	JMP          test

panel:
	COMPUTE_SIXTEEN(0)
	COMPUTE_SIXTEEN(1)
	COMPUTE_SIXTEEN(2)
	COMPUTE_SIXTEEN(3)
	ADDQ BX, SI
	ADDQ $256, DX
	ADDQ $256, DI

test:
	SUBQ $const_PanelWidth, CX
	JGE  panel
	VZEROUPPER
	RET

// A true comparison is -1.
#define COUNT_EIGHT(k, counts) \
	VCMPPS $2, (32*k)(SI), Y4, Y5; \
	VPSUBD Y5, counts, counts

TEXT ·countAtLeastAVX2(SB), NOSPLIT, $0-40
	MOVQ         keys_base+0(FP), SI
	MOVQ         keys_len+8(FP), CX
	VBROADCASTSS threshold+24(FP), Y4
	VPXOR        Y0, Y0, Y0
	VPXOR        Y1, Y1, Y1
	JMP          test

keys:
	COUNT_EIGHT(0, Y0)
	COUNT_EIGHT(1, Y1)
	COUNT_EIGHT(2, Y0)
	COUNT_EIGHT(3, Y1)
	SUBQ $-128, SI

test:
	SUBQ $32, CX
	JGE  keys

	VPADDD       Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VPHADDD      X0, X0, X0
	VPHADDD      X0, X0, X0
	VMOVD        X0, AX
	MOVQ         AX, ret+32(FP)
	VZEROUPPER
	RET
