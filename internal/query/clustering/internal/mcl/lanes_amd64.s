#include "textflag.h"

// func addScaledAVX(sums []lanes, touched []uint8, column []cell, scales *lanes)
// The product is rounded before it is added, as in addScaledPortable.
TEXT ·addScaledAVX(SB), NOSPLIT, $0-80
	MOVQ    sums_base+0(FP), DI
	MOVQ    touched_base+24(FP), DX
	MOVQ    column_base+48(FP), SI
	MOVQ    column_len+56(FP), CX
	MOVQ    scales+72(FP), AX
	TESTQ   CX, CX
	JZ      done
	VMOVUPS (AX), Y0
	VMOVUPS 32(AX), Y1

next:
	MOVL         (SI), AX
	VBROADCASTSS 4(SI), Y2
	MOVB         $1, (DX)(AX*1)
	SHLQ         $6, AX
	VMULPS       Y0, Y2, Y3
	VMULPS       Y1, Y2, Y4
	VADDPS       (DI)(AX*1), Y3, Y3
	VADDPS       32(DI)(AX*1), Y4, Y4
	VMOVUPS      Y3, (DI)(AX*1)
	VMOVUPS      Y4, 32(DI)(AX*1)
	ADDQ         $8, SI
	DECQ         CX
	JNZ          next
	VZEROUPPER

done:
	RET
