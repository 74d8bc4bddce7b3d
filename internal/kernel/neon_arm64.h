// Instructions that Go's assembler lacks, in Arm's operand order, on register numbers.
#define VECTOR(op, d, n, m) WORD $(op | (m)<<16 | (n)<<5 | (d))
#define SDOT(d, n, m)    VECTOR(0x4e809400, d, n, m) // d.4S, n.16B, m.16B
#define SMULL_(d, n, m)  VECTOR(0x0e60c000, d, n, m) // d.4S, n.4H, m.4H
#define SMULL2(d, n, m)  VECTOR(0x4e60c000, d, n, m) // d.4S, n.8H, m.8H
#define SMLAL(d, n, m)   VECTOR(0x0e608000, d, n, m) // d.4S, n.4H, m.4H
#define SMLAL2(d, n, m)  VECTOR(0x4e608000, d, n, m) // d.4S, n.8H, m.8H
#define SSRA(d, n, by)   VECTOR(0x4f001400, d, n, 64-by) // 4S
#define SADDLP(d, n)     VECTOR(0x4ea02800, d, n, 0) // d.2D, n.4S
#define SADALP(d, n)     VECTOR(0x4ea06800, d, n, 0) // d.2D, n.4S
#define SCVTF4S(d, n)    VECTOR(0x4e21d800, d, n, 0)
#define SCVTF2D(d, n)    VECTOR(0x4e61d800, d, n, 0)
#define FMUL4S(d, n, m)  VECTOR(0x6e20dc00, d, n, m)
#define FADD4S(d, n, m)  VECTOR(0x4e20d400, d, n, m)
#define FMIN4S(d, n, m)  VECTOR(0x4ea0f400, d, n, m)
#define FCMGE4S(d, n, m) VECTOR(0x6e20e400, d, n, m)
#define FADD2D(d, n, m)  VECTOR(0x4e60d400, d, n, m)
#define FADDP2D(d, n)    VECTOR(0x7e70d800, d, n, 0) // scalar d, n.2D
#define FMLA4S(d, n, m)  VECTOR(0x4e20cc00, d, n, m)
#define FMLA2D(d, n, m)  VECTOR(0x4e60cc00, d, n, m)
#define ZERO(d)          VECTOR(0x6e201c00, d, d, d) // EOR

// LOAD_ROWS reads six row pointers at R1 into R8 to R13, and adds the offset R2.
#define LOAD_ROWS \
	LDP (R1), (R8, R9);     \
	LDP 16(R1), (R10, R11); \
	LDP 32(R1), (R12, R13); \
	ADD R2, R8;             \
	ADD R2, R9;             \
	ADD R2, R10;            \
	ADD R2, R11;            \
	ADD R2, R12;            \
	ADD R2, R13
