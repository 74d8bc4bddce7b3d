#include "go_asm.h"
#include "textflag.h"

// BROADCAST fills register with copies of a 32-bit constant.
#define BROADCAST(constant, register) \
	MOVL         $constant, AX; \
	VMOVD        AX, register;  \
	VPBROADCASTD register, register

// func parseShortNumbersAVX2(line []byte, values []float64, tables *shortNumberTables, separator, mark byte) (valueCount, byteCount int)
TEXT ·parseShortNumbersAVX2(SB), NOSPLIT, $0-80
	MOVQ line_base+0(FP), SI
	MOVQ line_len+8(FP), R8
	MOVQ values_base+24(FP), DI
	MOVQ values_len+32(FP), R9
	MOVQ tables+48(FP), R10
	LEAQ -16(SI)(R8*1), R8 // The last address at which a load stays within line.
	XORL R11, R11          // valueCount
	CMPQ line_len+8(FP), $16
	JLT  done

	MOVBLZX      separator+56(FP), AX
	VMOVD        AX, X8
	VPBROADCASTB X8, X8
	MOVBLZX      mark+57(FP), AX
	VMOVD        AX, X9
	VPBROADCASTB X9, X9
	BROADCAST(0x30303030, X10) // '0'
	BROADCAST(0x09090909, X11)
	BROADCAST(0x010a010a, X12) // 10, 1
	BROADCAST(0x00010064, X13) // 100, 1
	BROADCAST(0x00012710, X14) // 10000, 1

field:
	CMPQ R11, R9
	JGE  done
	CMPQ SI, R8
	JHI  done

	// CX is the length of the field, and DX the index of its first mark, or else its length.
	VMOVDQU   (SI), X0
	VPCMPEQB  X8, X0, X1
	VPMOVMSKB X1, AX
	TZCNTL    AX, CX
	JCS       done
	VPCMPEQB  X9, X0, X2
	VPMOVMSKB X2, DX
	ORL       AX, DX
	TZCNTL    DX, DX

	// R12 is 1 after a minus sign. A digit must precede the mark.
	XORL  R12, R12
	CMPB  (SI), $0x2d
	SETEQ R12
	CMPL  DX, R12
	JLE   done

	// Every byte but the sign and the mark must be a digit.
	VPSUBB    X10, X0, X0
	VPMINUB   X11, X0, X1
	VPCMPEQB  X0, X1, X1
	VPMOVMSKB X1, AX
	ORL       R12, AX
	BTSL      DX, AX
	NOTL      AX
	BZHIL     CX, AX, AX
	JNE       done

	// Right-align the digits, and merge them into pairs, fours and eights.
	VPAND      X1, X0, X0
	MOVL       CX, AX
	SHLL       $4, AX
	ADDL       DX, AX
	SHLL       $4, AX
	VPSHUFB    shortNumberTables_shuffles(R10)(AX*1), X0, X0
	VPMADDUBSW X12, X0, X0
	VPMADDWD   X13, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X14, X0, X0
	VMOVQ      X0, AX
	MOVL       AX, BX
	SHRQ       $32, AX
	IMULQ      $100000000, BX
	ADDQ       BX, AX

	// The mantissa has at most 15 digits, so it and the divisor are exact, and one division rounds correctly.
	LEAQ       1(SI)(CX*1), SI
	SUBL       DX, CX
	VCVTSI2SDQ AX, X14, X0
	VDIVSD     shortNumberTables_divisors(R10)(CX*8), X0, X0
	VMOVQ      X0, AX
	SHLQ       $63, R12
	ORQ        R12, AX
	MOVQ       AX, (DI)(R11*8)
	INCQ       R11
	JMP        field

done:
	SUBQ line_base+0(FP), SI
	MOVQ R11, valueCount+64(FP)
	MOVQ SI, byteCount+72(FP)
	RET
