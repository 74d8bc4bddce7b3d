#include "textflag.h"
#include "neon_arm64.h"

// A true comparison with the threshold in V16 is -1.
#define COUNT_FOUR(v, vector, counts) \
	FCMGE4S(v, v, 16); \
	VSUB vector, counts, counts

TEXT ·countAtLeastNEON(SB), NOSPLIT, $0-40
	MOVD  keys_base+0(FP), R0
	MOVD  keys_len+8(FP), R1
	MOVWU threshold+24(FP), R2
	VDUP  R2, V16.S4
	ZERO(4)
	ZERO(5)
	CBZ   R1, done

keys:
	VLD1.P 64(R0), [V0.S4, V1.S4, V2.S4, V3.S4]
	COUNT_FOUR(0, V0.S4, V4.S4)
	COUNT_FOUR(1, V1.S4, V5.S4)
	COUNT_FOUR(2, V2.S4, V4.S4)
	COUNT_FOUR(3, V3.S4, V5.S4)
	SUBS   $16, R1
	BNE    keys

done:
	VADD  V5.S4, V4.S4, V4.S4
	VADDV V4.S4, V4
	VMOV  V4.S[0], R0
	MOVD  R0, ret+32(FP)
	RET
