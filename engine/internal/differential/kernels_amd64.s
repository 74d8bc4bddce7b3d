#include "go_asm.h"
#include "textflag.h"

// EACH_VECTOR applies op to the eight vectors of a micro-tile's row.
#define EACH_VECTOR(op) \
	op(0, Y0);   \
	op(32, Y1);  \
	op(64, Y2);  \
	op(96, Y3);  \
	op(128, Y4); \
	op(160, Y5); \
	op(192, Y6); \
	op(224, Y7)

#define LOAD(offset, sum) VMOVUPS offset(AX), sum
#define ADD(offset, sum) VADDPS offset(AX), sum, sum
#define STORE(offset, sum) VMOVUPS sum, offset(DI)(DX*1)

// func sumAVX2(total *microTile, terms []*microTile)
TEXT ·sumAVX2(SB), NOSPLIT, $0-32
	MOVQ total+0(FP), DI
	MOVQ terms_base+8(FP), SI
	MOVQ terms_len+16(FP), CX
	XORL DX, DX // the row's byte offset

row:
	MOVQ (SI), AX
	ADDQ DX, AX
	EACH_VECTOR(LOAD)
	MOVL $1, BX
	JMP  test

term:
	MOVQ (SI)(BX*8), AX
	ADDQ DX, AX
	EACH_VECTOR(ADD)
	INCQ BX

test:
	CMPQ BX, CX
	JB   term
	EACH_VECTOR(STORE)
	ADDQ $(4*const_panelWidth), DX
	CMPQ DX, $(4*const_panelWidth*const_microTileRows)
	JB   row
	VZEROUPPER
	RET

// CORRELATE turns the products in r into clamped correlations, by the row's
// moments scale and mean, and the panel's at the byte offset group from BX.
#define CORRELATE(r, scale, mean, group, offset) \
	VMULPS (group+panelMoments_scales+offset)(BX), scale, Y2; \
	VMULPS (group+panelMoments_means+offset)(BX), mean, Y3;   \
	VMULPS Y2, r, r;                                          \
	VSUBPS Y3, r, r;                                          \
	VMINPS Y11, r, r;                                         \
	VMAXPS Y10, r, r

// COMPARE handles the eight columns from the byte offset on.
#define COMPARE(offset, unused) \
	VMOVUPS   offset(SI), Y0;                           \
	VMOVUPS   offset(DI), Y1;                           \
	VSUBPS    Y0, Y1, Y1;                               \
	CORRELATE(Y0, Y12, Y13, 0, offset);                 \
	CORRELATE(Y1, Y14, Y15, panelMoments__size, offset); \
	VSUBPS    Y0, Y1, Y2;                               \
	VMULPS    Y0, Y1, Y0;                               \
	VSUBPS    Y0, Y8, Y0;                               \
	VMULPS    Y2, Y2, Y3;                               \
	VADDPS    Y3, Y5, Y5;                               \
	VADDPS    offset(CX), Y3, Y3;                       \
	VMOVUPS   Y3, offset(CX);                           \
	VANDPS    Y9, Y2, Y2;                               \
	VADDPS    Y7, Y2, Y2;                               \
	VDIVPS    Y0, Y2, Y2;                               \
	VMOVUPS   Y2, offset(DX);                           \
	VCMPPS    $13, Y6, Y2, Y2;                          \
	VMOVMSKPS Y2, AX;                                   \
	MOVB      AX, (comparison_masks+offset/32)(R8)(R11*8)

// func compareAVX2(c *comparison)
TEXT ·compareAVX2(SB), NOSPLIT, $0-8
	MOVQ         c+0(FP), R8
	MOVQ         comparison_firstProducts(R8), SI
	MOVQ         comparison_totalProducts(R8), DI
	MOVQ         comparison_columns(R8), BX
	MOVQ         comparison_columnSums(R8), CX
	LEAQ         comparison_keys(R8), DX
	MOVQ         comparison_rows(R8), R9
	MOVQ         comparison_rowSums(R8), R10
	VBROADCASTSS comparison_threshold(R8), Y6
	VBROADCASTSS comparison_margin(R8), Y7
	VBROADCASTSS comparison_limit(R8), Y11
	VPCMPEQD     Y9, Y9, Y9
	VPSRLD       $25, Y9, Y8
	VPSLLD       $23, Y8, Y8                      // 1.0
	VPSRLD       $1, Y9, Y9                       // all bits but the sign
	VXORPS       Y10, Y10, Y10
	VSUBPS       Y11, Y10, Y10                    // -limit
	XORL         R11, R11                         // the row

row:
	MOVQ         (R9)(R11*8), AX
	ADDQ         comparison_momentOffset(R8), AX
	VBROADCASTSS moments_scale(AX), Y12
	VBROADCASTSS moments_mean(AX), Y13
	VBROADCASTSS (moments__size+moments_scale)(AX), Y14
	VBROADCASTSS (moments__size+moments_mean)(AX), Y15
	VMOVUPS      (R10), Y5
	EACH_VECTOR(COMPARE)
	VMOVUPS      Y5, (R10)
	ADDQ         $(4*const_laneCount), R10
	ADDQ         $(4*const_panelWidth), SI
	ADDQ         $(4*const_panelWidth), DI
	ADDQ         $(4*const_panelWidth), DX
	INCQ         R11
	CMPQ         R11, comparison_rowCount(R8)
	JB           row
	VZEROUPPER
	RET
