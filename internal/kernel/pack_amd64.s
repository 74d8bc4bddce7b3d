#include "go_asm.h"
#include "textflag.h"

// REDUCE leaves in the low element of half the result of op over the four doubles of full.
#define REDUCE(op, full, half) \
	VEXTRACTF128 $1, full, X15;   \
	op           X15, half, half; \
	VUNPCKHPD    half, half, X15; \
	op           X15, half, half

// BROADCAST_INT sets each 32-bit element of full to value.
#define BROADCAST_INT(value, full) \
	MOVL         value, AX; \
	VMOVD        AX, X15;   \
	VPBROADCASTD X15, full

TEXT ·findRangeAVX2(SB), NOSPLIT, $0-40
	MOVQ    x_base+0(FP), SI
	MOVQ    x_len+8(FP), CX
	VMOVUPD (SI), Y0
	VMOVAPD Y0, Y1

four:
	VMINPD (SI), Y0, Y0
	VMAXPD (SI), Y1, Y1
	ADDQ   $32, SI
	SUBQ   $4, CX
	JG     four

	REDUCE(VMINPD, Y0, X0)
	REDUCE(VMAXPD, Y1, X1)
	VMOVSD X0, low+24(FP)
	VMOVSD X1, high+32(FP)
	VZEROUPPER
	RET

TEXT ·applyAffineAVX2(SB), NOSPLIT, $0-72
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSD scale+24(FP), Y2
	VBROADCASTSD shift+32(FP), Y3
	VXORPD       Y0, Y0, Y0
	JMP          test

four:
	VMULPD  (SI), Y2, Y1
	VADDPD  Y3, Y1, Y1
	VMOVUPD Y1, (SI)
	VADDPD  Y1, Y0, Y0
	ADDQ    $32, SI

test:
	SUBQ $4, CX
	JGE  four

	VEXTRACTF128 $1, Y0, X1
	VMOVSD       X0, s0+40(FP)
	VMOVHPD      X0, s1+48(FP)
	VMOVSD       X1, s2+56(FP)
	VMOVHPD      X1, s3+64(FP)
	VZEROUPPER
	RET

// The signs of the butterflies between elements that are 1 apart, and then 2 apart.
DATA butterflySigns<>+0(SB)/8, $1.0
DATA butterflySigns<>+8(SB)/8, $-1.0
DATA butterflySigns<>+16(SB)/8, $1.0
DATA butterflySigns<>+24(SB)/8, $-1.0
DATA butterflySigns<>+32(SB)/8, $1.0
DATA butterflySigns<>+40(SB)/8, $1.0
DATA butterflySigns<>+48(SB)/8, $-1.0
DATA butterflySigns<>+56(SB)/8, $-1.0
GLOBL butterflySigns<>(SB), RODATA|NOPTR, $64

// TRANSFORM_4 loads vector k, multiplies it by its signs, and transforms its four elements.
#define TRANSFORM_4(k, v) \
	VMOVUPD     (32*k)(SI), v;    \
	VMULPD      (32*k)(DX), v, v; \
	VPERMILPD   $5, v, Y8;        \
	VFMADD213PD Y8, Y14, v;       \
	VPERM2F128  $1, v, v, Y8;     \
	VFMADD213PD Y8, Y15, v

#define BUTTERFLY(a, b) \
	VSUBPD  b, a, Y8; \
	VADDPD  b, a, a;  \
	VMOVAPD Y8, b

#define TRANSFORM_32 \
	TRANSFORM_4(0, Y0); TRANSFORM_4(1, Y1); TRANSFORM_4(2, Y2); TRANSFORM_4(3, Y3); \
	TRANSFORM_4(4, Y4); TRANSFORM_4(5, Y5); TRANSFORM_4(6, Y6); TRANSFORM_4(7, Y7); \
	BUTTERFLY(Y0, Y1); BUTTERFLY(Y2, Y3); BUTTERFLY(Y4, Y5); BUTTERFLY(Y6, Y7);     \
	BUTTERFLY(Y0, Y2); BUTTERFLY(Y1, Y3); BUTTERFLY(Y4, Y6); BUTTERFLY(Y5, Y7);     \
	BUTTERFLY(Y0, Y4); BUTTERFLY(Y1, Y5); BUTTERFLY(Y2, Y6); BUTTERFLY(Y3, Y7)

#define FOR_EACH_VECTOR(DO) \
	DO(0, Y0); DO(1, Y1); DO(2, Y2); DO(3, Y3); DO(4, Y4); DO(5, Y5); DO(6, Y6); DO(7, Y7)

#define STORE_FIRST_HALF(k, v) VMOVUPD v, (32*k)(SI)

// JOIN_HALVES applies the last butterfly to v and the stored vector k of the first half.
#define JOIN_HALVES(k, v) \
	VMOVUPD (32*k-256)(SI), Y9; \
	BUTTERFLY(Y9, v);           \
	VMOVUPD Y9, (32*k-256)(SI); \
	VMOVUPD v, (32*k)(SI)

TEXT ·rotateAVX2(SB), NOSPLIT, $0-16
	MOVQ    x+0(FP), SI
	MOVQ    signs+8(FP), DX
	VMOVUPD butterflySigns<>+0(SB), Y14
	VMOVUPD butterflySigns<>+32(SB), Y15
	TRANSFORM_32
	FOR_EACH_VECTOR(STORE_FIRST_HALF)
	ADDQ    $256, SI
	ADDQ    $256, DX
	TRANSFORM_32
	FOR_EACH_VECTOR(JOIN_HALVES)
	VZEROUPPER
	RET

// SUM_INTS stores the 64-bit sum of the four 32-bit elements of from in result.
#define SUM_INTS(from, result) \
	VPMOVSXDQ from, Y1;     \
	REDUCE(VPADDQ, Y1, X1); \
	VMOVQ     X1, result

// The low half of each vector belongs to the row, and the high half to the column.
TEXT ·quantizeAVX2(SB), NOSPLIT, $0-80
	MOVQ         rowLevels+0(FP), DI
	MOVQ         columnLevels+8(FP), BX
	MOVQ         x+16(FP), SI
	MOVQ         dither_base+24(FP), DX
	MOVQ         dither_len+32(FP), CX
	VBROADCASTSD factor+48(FP), Y8
	MOVBLZX      levelOffset+56(FP), R8
	BROADCAST_INT(R8, Y9)
	BROADCAST_INT($(1<<(const_DitherBits-1)), Y10)
	BROADCAST_INT($0x0c080400, Y11)                // selects the low byte of each element
	VPXOR        Y0, Y0, Y0
	JMP          test

group:
	VMULPD       (SI), Y8, Y1
	VCVTPD2DQY   Y1, X1
	VINSERTI128  $1, X1, Y1, Y1
	VPMOVSXWD    (DX), Y2
	VPADDD       Y10, Y1, Y1
	VPADDD       Y2, Y1, Y1
	VPSRAD       $const_DitherBits, Y1, Y1
	VPERM2I128   $1, Y2, Y2, Y2
	VPMULLD      Y1, Y2, Y2
	VPADDD       Y2, Y0, Y0
	VPADDD       Y9, Y1, Y1
	VPSHUFB      Y11, Y1, Y1
	VEXTRACTI128 $1, Y1, X2
	VMOVD        X1, (DI)
	VMOVD        X2, (BX)
	ADDQ         $32, SI
	ADDQ         $DitherGroup__size, DX
	ADDQ         $4, DI
	ADDQ         $4, BX

test:
	DECQ CX
	JGE  group

	VEXTRACTI128 $1, Y0, X2
	SUM_INTS(X0, rowSum+64(FP))
	SUM_INTS(X2, columnSum+72(FP))
	VZEROUPPER
	RET

// ADD_SQUARES adds the squares of eight samples to the four lanes in sums.
#define ADD_SQUARES(at, sums) \
	VMOVUPD (at)(SI), Y4;    \
	VMOVUPD (at+32)(SI), Y5; \
	VMULPD  Y4, Y4, Y4;      \
	VMULPD  Y5, Y5, Y5;      \
	VHADDPD Y5, Y4, Y4;      \
	VADDPD  Y4, sums, sums

TEXT ·maxLaneSquaresAVX2(SB), NOSPLIT, $0-32
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3
	JMP    test

lanes:
	ADD_SQUARES(0, Y0)
	ADD_SQUARES(64, Y1)
	ADD_SQUARES(128, Y2)
	ADD_SQUARES(192, Y3)
	ADDQ $256, SI

test:
	SUBQ $(2*const_LaneCount), CX
	JGE  lanes

	VMAXPD Y1, Y0, Y0
	VMAXPD Y3, Y2, Y2
	VMAXPD Y2, Y0, Y0
	REDUCE(VMAXPD, Y0, X0)
	VMOVSD X0, ret+24(FP)
	VZEROUPPER
	RET

// LOCATE_RUN leaves in AX the address of the high limbs of run CX, for the limbs at DI and the limbLayout at R8.
#define LOCATE_RUN \
	MOVQ CX, AX;                         \
	MOVQ CX, R10;                        \
	SHRQ $3, AX;                         \
	ANDQ $7, R10;                        \
	IMULQ $const_ChunkBytes, AX;         \
	ADDQ limbLayout_runs(R8)(R10*8), AX; \
	ADDQ DI, AX

// ROUND_FOUR leaves the rounded vector k of the run in fixed, and stores its remainders.
#define ROUND_FOUR(k, fixed) \
	VMULPD     (32*k)(SI), Y8, Y6; \
	VCVTPD2DQY Y6, fixed;          \
	VCVTDQ2PD  fixed, Y7;          \
	VSUBPD     Y7, Y6, Y6;         \
	VMULPD     Y10, Y6, Y6;        \
	VCVTPD2DQY Y6, X6;             \
	VMOVDQU    X6, (16*k)(DX)

// SPLIT_EIGHT leaves the limbs of two vectors of the run in high and low, as 32-bit elements.
#define SPLIT_EIGHT(first, second, high, low) \
	ROUND_FOUR(first, X4);                   \
	ROUND_FOUR(second, X5);                  \
	VINSERTI128 $1, X5, Y4, low;             \
	VPADDD      Y9, low, high;               \
	VPSRAD      $const_LimbBits, high, high; \
	VPSLLD      $const_LimbBits, high, Y4;   \
	VPSUBD      Y4, low, low

// remainderScale and its reciprocal.
DATA remainderFactors<>+0(SB)/8, $2147483648.0
DATA remainderFactors<>+8(SB)/8, $0x3e00000000000000
GLOBL remainderFactors<>(SB), RODATA|NOPTR, $16

// The vectors are loaded in the order that VPACKSSDW, which works within each half, restores.
TEXT ·packLimbsAVX2(SB), NOSPLIT, $0-56
	MOVQ         limbs+0(FP), DI
	MOVQ         remainders+8(FP), DX
	MOVQ         x_base+16(FP), SI
	MOVQ         x_len+24(FP), BX
	MOVQ         layout+40(FP), R8
	VBROADCASTSD factor+48(FP), Y8
	VBROADCASTSD remainderFactors<>+0(SB), Y10
	BROADCAST_INT($(1<<(const_LimbBits-1)), Y9)
	MOVQ         limbLayout_lows(R8), R9
	XORL         CX, CX

run:
	LOCATE_RUN
	SPLIT_EIGHT(0, 2, Y0, Y1)
	SPLIT_EIGHT(1, 3, Y2, Y3)
	VPACKSSDW Y2, Y0, Y0
	VPACKSSDW Y3, Y1, Y1
	VMOVDQU   Y0, (AX)
	VMOVDQU   Y1, (AX)(R9*1)
	ADDQ      $128, SI
	ADDQ      $64, DX
	INCQ      CX
	SUBQ      $const_limbRun, BX
	JG        run
	VZEROUPPER
	RET

#define UNPACK_FOUR(k) \
	VPMOVSXWD   (8*k)(AX), X0;           \
	VPMOVSXWD   (8*k)(AX)(R9*1), X1;     \
	VPSLLD      $const_LimbBits, X0, X0; \
	VPADDD      X1, X0, X0;              \
	VCVTDQ2PD   X0, Y0;                  \
	VCVTDQ2PD   (16*k)(DX), Y1;          \
	VFMADD231PD Y10, Y1, Y0;             \
	VMULPD      Y8, Y0, Y0;              \
	VMOVUPD     Y0, (32*k)(SI)

TEXT ·unpackLimbsAVX2(SB), NOSPLIT, $0-56
	MOVQ         limbs+0(FP), DI
	MOVQ         remainders+8(FP), DX
	MOVQ         x_base+16(FP), SI
	MOVQ         x_len+24(FP), BX
	MOVQ         layout+40(FP), R8
	VBROADCASTSD factor+48(FP), Y8
	VBROADCASTSD remainderFactors<>+8(SB), Y10
	MOVQ         limbLayout_lows(R8), R9
	XORL         CX, CX

	// A row is rarely cached, and is too short for the hardware prefetcher. A run consumes one cache line
	// of limbs and one of remainders, so both are prefetched in address order, two chunks ahead.
	XORL R11, R11

prefetch:
	PREFETCHT0 (DI)(R11*1)
	PREFETCHT0 (DX)(R11*1)
	ADDQ       $64, R11
	CMPQ       R11, $(2*const_ChunkBytes)
	JB         prefetch

run:
	PREFETCHT0 (DI)(R11*1)
	PREFETCHT0 (2*const_ChunkBytes)(DX)
	ADDQ       $64, R11
	LOCATE_RUN
	UNPACK_FOUR(0)
	UNPACK_FOUR(1)
	UNPACK_FOUR(2)
	UNPACK_FOUR(3)
	ADDQ $128, SI
	ADDQ $64, DX
	INCQ CX
	SUBQ $const_limbRun, BX
	JG   run
	VZEROUPPER
	RET
