#include "go_asm.h"
#include "textflag.h"

// BELOW leaves in DX a bit for each value of the node at (BX)(AX*8) that is below a bound.
#define BELOW512(bound) \
	VMOVDQU64   (BX)(AX*8), Z0;        \
	VPCMPQ.BCST $1, bound(DI), Z0, K1; \
	KMOVB       K1, DX

#define BELOW256(bound) \
	VPBROADCASTQ bound(DI), Y0;        \
	VPCMPGTQ     (BX)(AX*8), Y0, Y1;   \
	VPCMPGTQ     32(BX)(AX*8), Y0, Y2; \
	VPBLENDD     $0xaa, Y1, Y2, Y1;    \
	VMOVMSKPS    Y1, DX

#define COUNT(BELOW, bound, count) \
	MOVL    count(DI), AX; \
	SHLL    $3, AX;        \
	BELOW(bound);          \
	POPCNTL DX, DX;        \
	ADDL    DX, AX;        \
	MOVL    AX, count(DI)

#define DESCEND(BELOW) \
	SHLQ  $3, R8;                                    \
	TESTQ CX, CX;                                    \
	JZ    done;                                      \
next:                                                \
	MOVQ  interval_lane(DI), BX;                     \
	IMULQ R8, BX;                                    \
	ADDQ  SI, BX;                                    \
	COUNT(BELOW, interval_low, interval_belowLow);   \
	COUNT(BELOW, interval_high, interval_belowHigh); \
	ADDQ  $interval__size, DI;                       \
	DECQ  CX;                                        \
	JNZ   next;                                      \
done:                                                \
	VZEROUPPER

#define ARGUMENTS \
	MOVQ level_base+0(FP), SI;      \
	MOVQ size+24(FP), R8;           \
	MOVQ intervals_base+32(FP), DI; \
	MOVQ intervals_len+40(FP), CX

TEXT ·descendAVX512(SB), NOSPLIT, $0-56
	ARGUMENTS
	DESCEND(BELOW512)
	RET

TEXT ·descendAVX2(SB), NOSPLIT, $0-56
	ARGUMENTS
	DESCEND(BELOW256)
	RET
