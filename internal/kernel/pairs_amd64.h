// Macros that the AVX2 and AVX-512 kernels share.

// LOAD_ROWS reads six row pointers at AX into R8 to R13.
#define LOAD_ROWS \
	MOVQ 0(AX), R8;   \
	MOVQ 8(AX), R9;   \
	MOVQ 16(AX), R10; \
	MOVQ 24(AX), R11; \
	MOVQ 32(AX), R12; \
	MOVQ 40(AX), R13

// OPEN_PAIRS takes a *Pairs in BX. It leaves the first row in SI, the end of
// the rows in R8 and the columns in BX.
#define OPEN_PAIRS \
	MOVQ Pairs_Rows(BX), SI;   \
	MOVQ Pairs_Rows+8(BX), R8; \
	SHLQ $4, R8;               \
	ADDQ SI, R8;               \
	ADDQ $Pairs_Columns, BX

// NEXT_ROW leaves the data of the row at SI in R9 and its mask in CX.
#define NEXT_ROW \
	MOVQ Row_Data(SI), R9; \
	MOVQ Row_Mask(SI), CX; \
	ADDQ $Row__size, SI

// NEXT_COLUMN leaves the data of the lowest column of the mask CX in AX.
#define NEXT_COLUMN \
	TZCNTQ CX, AX; \
	MOVQ   (BX)(AX*8), AX

#define PREFETCH_256(op, at) \
	op 0(at);   \
	op 64(at);  \
	op 128(at); \
	op 192(at)

#define PREFETCH_512(op, at) \
	PREFETCH_256(op, at); \
	op 256(at);           \
	op 320(at);           \
	op 384(at);           \
	op 448(at)

// PREFETCH_AHEAD fetches the segment at offset DX of the row that is distance
// rows ahead, and the segment at offset R12 of one more column of the mask R11
// in the *Pairs R10. PREFETCH is the macro for the size of a segment.
#define PREFETCH_AHEAD(PREFETCH, distance) \
	MOVQ   (distance*Row__size)(SI), AX; \
	ADDQ   DX, AX;                       \
	PREFETCH(PREFETCHT0, AX);            \
	TZCNTQ R11, AX;                      \
	JCS    fetched;                      \
	BLSRQ  R11, R11;                     \
	MOVQ   Pairs_Columns(R10)(AX*8), AX; \
	ADDQ   R12, AX;                      \
	PREFETCH(PREFETCHT1, AX);            \
fetched:

// STORE_SUM adds up the four doubles of Y0, halves first, and appends them at DI.
#define STORE_SUM \
	VEXTRACTF128 $1, Y0, X1; \
	VADDPD       X1, X0, X0; \
	VUNPCKHPD    X0, X0, X1; \
	VADDSD       X1, X0, X0; \
	VMOVSD       X0, (DI);   \
	ADDQ         $8, DI
