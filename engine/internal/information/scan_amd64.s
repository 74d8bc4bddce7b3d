#include "go_asm.h"
#include "textflag.h"

// Both kernels keep the three largest of a lane's k distances in registers, with
// a 0 for the smallest if k is 2. Any others are in scanBatch.nearest. A lane that
// a scan does not serve starts with a radius of 0, and so is finished at once.
//
// Distances are in the same order when their bits are read as float64. AVX2 has
// no other minimum of 64 bits, and AVX-512 keeps more units busy by using both.
//
// DI scanBatch     SI values      R8 the scan's number   R9 the centre's value
// R10, R11 the next points to the left and right     R12 the step's term
// R13 the bytes of scanBatch.nearest in use

#define SETUP \
	MOVQ w+0(FP), DI;          \
	MOVQ scanBatch_values(DI), SI; \
	XORL R8, R8;               \
	MOVQ scanBatch_k(DI), R13;     \
	SUBQ $3, R13;              \
	SHLQ $8, R13

// START leaves the centre's k-NN distance in AX, the offset of its sample in BX, and the panel's k-NN distance in CX.
#define START \
	MOVQ scanBatch_from(DI), R10;      \
	ADDQ R8, R10;                  \
	SHLQ $4, R10;                  \
	ADDQ scanBatch_points(DI), R10;    \
	MOVQ point_value(R10), R9;     \
	MOVL point_spread(R10), AX;    \
	SHLQ $32, AX;                  \
	ORQ  scanBatch_gene(DI), AX;       \
	MOVL point_sample(R10), BX;    \
	SHLQ $8, BX;                   \
	MOVQ scanBatch_knnDistances(DI), CX; \
	LEAQ point__size(R10), R11;    \
	SUBQ $point__size, R10;        \
	MOVQ scanBatch_terms(DI), R12

// STEP takes the nearer point, without a branch. It leaves its distance in AX and the offset of its sample in BX.
#define STEP \
	MOVQ    R9, AX;                \
	SUBQ    point_value(R10), AX;  \
	MOVQ    point_value(R11), CX;  \
	SUBQ    R9, CX;                \
	MOVL    point_sample(R10), BX; \
	LEAQ    -point__size(R10), DX; \
	LEAQ    point__size(R11), R14; \
	CMPQ    AX, CX;                \
	CMOVQGT CX, AX;                \
	CMOVLGT point_sample(R11), BX; \
	CMOVQLE DX, R10;               \
	CMOVQGT R14, R11;              \
	SHLQ    $8, BX;                \
	ADDQ    $8, R12

// AVX-512 holds all lanes. Each macro is for eight of them.
#define EACH512(do) \
	do(0, Z0, Z4, Z8, Z12, Z16, Z20, K1);    \
	do(64, Z1, Z5, Z9, Z13, Z17, Z21, K2);   \
	do(128, Z2, Z6, Z10, Z14, Z18, Z22, K3); \
	do(192, Z3, Z7, Z11, Z15, Z19, Z23, K4)

// Z24 is the centre's k-NN distance, Z30 is maxDistance and Z31 what the smallest distance starts as.
#define START512(at, own, third, second, reach, term, across, k) \
	VPCMPGTQ    at(CX)(BX*1), Z24, k; \
	VMOVDQU64   at(SI)(BX*1), own;    \
	VMOVDQA64   Z31, third;           \
	VMOVDQA64   Z30, second;          \
	VMOVDQA64.Z Z30, k, reach;        \
	VPXORQ      term, term, term;     \
	KMOVB       k, (scanBatch_activeLanes+at/64)(DI)(R8*4)

// Z24 is the distance along, and Z25 the step's term.
#define MEET512(at, own, third, second, reach, term, across, k) \
	VPSUBQ    at(SI)(BX*1), own, across; \
	VPABSQ    across, across;            \
	VPMAXSQ   Z24, across, Z26;          \
	VPCMPGTQ  Z26, reach, k;             \
	VMOVDQA64 Z25, k, term

#define SINK512(at, own, third, second, reach, term, across, k) \
	VMOVDQU64 (scanBatch_nearest+at)(DI)(DX*1), Z26; \
	VPMINSQ   across, Z26, Z27;                  \
	VPMAXSQ   across, Z26, across;               \
	VMOVDQU64 Z27, (scanBatch_nearest+at)(DI)(DX*1)

#define KEEP512(at, own, third, second, reach, term, across, k) \
	VPMAXSQ across, second, k, reach; \
	VMAXPD  across, third, Z26;       \
	VMINPD  across, third, third;     \
	VMINPD  Z26, second, second

#define RESET512(at, own, third, second, reach, term, across, k) \
	VMOVDQU64 Z30, (scanBatch_nearest+at)(DI)(DX*1)

#define FINISH512(at, own, third, second, reach, term, across, k) \
	VMOVDQU64 reach, (scanBatch_radii+at)(DI)(DX*1); \
	VPADDQ    (scanBatch_sums+at)(DI), term, term;   \
	VMOVDQU64 term, (scanBatch_sums+at)(DI)

TEXT ·scanAVX512(SB), NOSPLIT, $0-8
	SETUP
	MOVQ         $const_maxDistance, AX
	VPBROADCASTQ AX, Z30
	TESTQ        R13, R13
	CMOVQLT      R8, AX
	VPBROADCASTQ AX, Z31

walk:
	START
	VPBROADCASTQ AX, Z24
	EACH512(START512)
	MOVQ         R13, DX

reset:
	SUBQ $256, DX
	JLT  step
	EACH512(RESET512)
	JMP  reset

step:
	STEP
	VPBROADCASTQ AX, Z24
	VPBROADCASTQ (R12), Z25
	VPMAXSQ      Z12, Z13, Z28
	VPMAXSQ      Z14, Z15, Z29
	VPMAXSQ      Z28, Z29, Z28
	VPCMPGTQ     Z24, Z28, K5
	KORTESTB     K5, K5
	JZ           finish
	EACH512(MEET512)
	TESTQ        R13, R13
	JGT          deep

keep:
	EACH512(KEEP512)
	JMP step

deep:
	XORL DX, DX

sink:
	EACH512(SINK512)
	ADDQ $256, DX
	CMPQ DX, R13
	JLT  sink
	JMP  keep

finish:
	MOVQ R8, DX
	SHLQ $8, DX
	EACH512(FINISH512)
	INCQ R8
	CMPQ R8, scanBatch_count(DI)
	JLT  walk
	VZEROUPPER
	RET

// AVX2 holds eight lanes, from the byte R15 on, and repeats each scan for the others.
#define EACH256(do) \
	do(0, Y0, Y2, Y4, Y6, Y8); \
	do(32, Y1, Y3, Y5, Y7, Y9)

// Y10 is the centre's k-NN distance, and DX collects the lanes that are served.
#define START256(at, own, third, second, reach, term) \
	VPCMPGTQ  at(CX)(BX*1), Y10, Y11;  \
	VMOVDQU   at(SI)(BX*1), own;       \
	VMOVDQU   smallest-32(SP), third;  \
	VMOVDQU   farthest-64(SP), second; \
	VPAND     Y11, second, reach;      \
	VPXOR     term, term, term;        \
	VMOVMSKPD Y11, AX;                 \
	SHLL      $(at/8), AX;             \
	ORL       AX, DX

// Y10 is the distance along, and Y11 the step's term.
#define MEET256(at, own, reach, term, across, nearer) \
	VMOVDQU   at(SI)(BX*1), nearer;           \
	VPSUBQ    nearer, own, across;            \
	VPSUBQ    own, nearer, nearer;            \
	VBLENDVPD across, nearer, across, across; \
	VMAXPD    Y10, across, nearer;            \
	VPSUBQ    reach, nearer, nearer;          \
	VBLENDVPD nearer, Y11, term, term

#define SINK256(at, across) \
	VMOVDQU (scanBatch_nearest+at)(DI)(DX*1), Y10; \
	VMINPD  across, Y10, Y11;                  \
	VMAXPD  across, Y10, across;               \
	VMOVDQU Y11, (scanBatch_nearest+at)(DI)(DX*1)

#define KEEP256(third, second, reach, across, nearer) \
	VMAXPD    across, second, Y10;       \
	VBLENDVPD nearer, Y10, reach, reach; \
	VMAXPD    across, third, Y10;        \
	VMINPD    across, third, third;      \
	VMINPD    Y10, second, second

#define FINISH256(at, own, third, second, reach, term) \
	VMOVDQU reach, (scanBatch_radii+at)(R14)(DX*1); \
	VPADDQ  (scanBatch_sums+at)(R14), term, term;   \
	VMOVDQU term, (scanBatch_sums+at)(R14)

TEXT ·scanAVX2(SB), NOSPLIT, $64-8
	SETUP
	MOVQ         $const_maxDistance, AX
	VMOVQ        AX, X0
	VPBROADCASTQ X0, Y0
	VMOVDQU      Y0, farthest-64(SP)
	TESTQ        R13, R13
	CMOVQLT      R8, AX
	VMOVQ        AX, X0
	VPBROADCASTQ X0, Y0
	VMOVDQU      Y0, smallest-32(SP)
	XORL         R15, R15

walk:
	START
	ADDQ         R15, CX
	VMOVQ        AX, X10
	VPBROADCASTQ X10, Y10
	XORL         DX, DX
	EACH256(START256)
	MOVQ         R15, AX
	SHRQ         $6, AX
	ADDQ         DI, AX
	MOVB         DX, scanBatch_activeLanes(AX)(R8*4)
	MOVQ         R13, DX

reset:
	SUBQ    $256, DX
	JLT     step
	VMOVDQU Y4, scanBatch_nearest(DI)(DX*1)
	VMOVDQU Y4, (scanBatch_nearest+32)(DI)(DX*1)
	JMP     reset

step:
	STEP
	VMOVQ        AX, X10
	VPBROADCASTQ X10, Y10
	VPBROADCASTQ (R12), Y11
	VMAXPD       Y6, Y7, Y12
	VPCMPGTQ     Y10, Y12, Y12
	VTESTPD      Y12, Y12
	JZ           finish
	MEET256(0, Y0, Y6, Y8, Y12, Y14)
	MEET256(32, Y1, Y7, Y9, Y13, Y15)
	TESTQ        R13, R13
	JGT          deep

keep:
	KEEP256(Y2, Y4, Y6, Y12, Y14)
	KEEP256(Y3, Y5, Y7, Y13, Y15)
	JMP step

deep:
	XORL DX, DX

sink:
	SINK256(0, Y12)
	SINK256(32, Y13)
	ADDQ $256, DX
	CMPQ DX, R13
	JLT  sink
	JMP  keep

finish:
	MOVQ R8, DX
	SHLQ $8, DX
	LEAQ (DI)(R15*1), R14
	EACH256(FINISH256)
	INCQ R8
	CMPQ R8, scanBatch_count(DI)
	JLT  walk
	XORL R8, R8
	ADDQ $64, SI
	ADDQ $64, R15
	CMPQ R15, $256
	JLT  walk
	VZEROUPPER
	RET
