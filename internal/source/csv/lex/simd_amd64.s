//go:build !purego

#include "textflag.h"

// STORE writes the top bits of Y8 and Y9 as the mask at offset(DI).
#define STORE(offset) \
	VPMOVMSKB Y8, AX; \
	VPMOVMSKB Y9, BX; \
	MOVL      AX, offset(DI); \
	MOVL      BX, (offset+4)(DI)

// MATCH compares the block in Y6 and Y7 with a repeated byte.
#define MATCH(pattern, low, high) \
	VPCMPEQB Y6, pattern, low; \
	VPCMPEQB Y7, pattern, high

// func findMasksAVX2(out *masks, text *byte, blocks int, a *alphabet)
TEXT ·findMasksAVX2(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ blocks+16(FP), CX
	MOVQ a+24(FP), DX
	VPBROADCASTB 0(DX), Y0
	VPBROADCASTB 1(DX), Y1
	VPBROADCASTB 2(DX), Y2
	VPBROADCASTB 3(DX), Y3
	VPBROADCASTB 4(DX), Y4
	VPBROADCASTB 5(DX), Y5

block:
	VMOVDQU (SI), Y6
	VMOVDQU 32(SI), Y7
	MATCH(Y0, Y8, Y9)
	STORE(0)
	MATCH(Y1, Y8, Y9)
	STORE(8)
	MATCH(Y2, Y8, Y9)
	STORE(16)
	MATCH(Y3, Y8, Y9)
	STORE(24)
	MATCH(Y4, Y8, Y9)
	MATCH(Y5, Y10, Y11)
	VPOR Y10, Y8, Y8
	VPOR Y11, Y9, Y9
	STORE(32)
	ADDQ $64, SI
	ADDQ $40, DI
	DECQ CX
	JNZ  block

	VZEROUPPER
	RET

// REPEAT fills a vector with a byte.
#define REPEAT(value, vector) \
	MOVL         $value, AX; \
	VMOVD        AX, X9; \
	VPBROADCASTB X9, vector

// func validPairsAVX2(text *byte, vectors int, faults *[3][16]byte) bool
TEXT ·validPairsAVX2(SB), NOSPLIT, $0-25
	MOVQ text+0(FP), SI
	MOVQ vectors+8(FP), CX
	MOVQ faults+16(FP), DX
	VBROADCASTI128 0(DX), Y0
	VBROADCASTI128 16(DX), Y1
	VBROADCASTI128 32(DX), Y2
	REPEAT(0x0f, Y3)
	REPEAT(0x60, Y4) // E0 and above, less this, keep their top bit
	REPEAT(0x70, Y5) // likewise F0 and above
	REPEAT(0x80, Y6)
	VPXOR Y7, Y7, Y7 // the vector before
	VPXOR Y8, Y8, Y8 // the faults so far

	// Most text is all ASCII, which goes by four vectors at a time.
ascii:
	CMPQ      CX, $4
	JLE       vector
	VMOVDQU   (SI), Y9
	VPOR      32(SI), Y9, Y9
	VPOR      64(SI), Y9, Y9
	VPOR      96(SI), Y9, Y9
	VPMOVMSKB Y9, AX
	TESTL     AX, AX
	JNZ       vector
	ADDQ      $128, SI
	SUBQ      $4, CX
	JMP       ascii

vector:
	// Y10, Y11 and Y12 are the text delayed by one, two and three bytes.
	VMOVDQU    (SI), Y9
	VPERM2I128 $0x21, Y9, Y7, Y12
	VPALIGNR   $15, Y12, Y9, Y10
	VPALIGNR   $14, Y12, Y9, Y11
	VPALIGNR   $13, Y12, Y9, Y12
	VMOVDQA    Y9, Y7

	// Y9 becomes the faults of each pair.
	VPSRLW  $4, Y10, Y13
	VPAND   Y3, Y13, Y13
	VPSHUFB Y13, Y0, Y13
	VPAND   Y3, Y10, Y10
	VPSHUFB Y10, Y1, Y10
	VPSRLW  $4, Y9, Y9
	VPAND   Y3, Y9, Y9
	VPSHUFB Y9, Y2, Y9
	VPAND   Y13, Y9, Y9
	VPAND   Y10, Y9, Y9

	// Third and fourth bytes, and only they, must be "continued".
	VPSUBUSB Y4, Y11, Y11
	VPSUBUSB Y5, Y12, Y12
	VPOR     Y12, Y11, Y11
	VPAND    Y6, Y11, Y11
	VPXOR    Y11, Y9, Y9
	VPOR     Y9, Y8, Y8

	ADDQ $32, SI
	DECQ CX
	JNZ  vector

	VPTEST Y8, Y8
	SETEQ  ret+24(FP)
	VZEROUPPER
	RET

// MARK writes the position of the lowest bit of AX, and clears that bit.
#define MARK(offset) \
	TZCNTQ AX, BX; \
	ADDL   DX, BX; \
	MOVL   BX, offset(R13); \
	BLSRQ  AX, AX

// BEFORE sets BX to a running count plus the bits of one of the findings that the mask in R12 keeps.
#define BEFORE(offset, count) \
	MOVQ    offset(SI), BX; \
	ANDQ    R12, BX; \
	POPCNTQ BX, BX; \
	ADDQ    count, BX

// func listBMI(blocks *findings, count int, base uint32, marks *uint32, ends, counts *recordEnd) (added int)
TEXT ·listBMI(SB), NOSPLIT, $0-56
	MOVQ blocks+0(FP), SI
	MOVQ count+8(FP), CX
	MOVL base+16(FP), DX
	MOVQ marks+24(FP), DI
	MOVQ ends+32(FP), R8
	MOVQ counts+40(FP), AX
	MOVL 0(AX), R9  // marks
	MOVL 4(AX), R10 // irregular
	MOVQ 8(AX), R11 // lines

block:
	MOVQ  8(SI), AX
	TESTQ AX, AX
	JZ    separators

end:
	BLSMSKQ AX, R12
	SHRQ    $1, R12 // the bits below the end
	BEFORE(0, R9)
	MOVL    BX, 0(R8)
	BEFORE(24, R10)
	MOVL    BX, 4(R8)
	BEFORE(16, R11)
	INCQ    BX
	MOVQ    BX, 8(R8)
	ADDQ    $16, R8
	BLSRQ   AX, AX
	JNZ     end

separators:
	POPCNTQ 24(SI), BX
	ADDQ    BX, R10
	POPCNTQ 16(SI), BX
	ADDQ    BX, R11
	LEAQ    (DI)(R9*4), R13
	MOVQ    0(SI), AX
	POPCNTQ AX, BX
	JZ      next
	ADDQ    BX, R9

	// Surplus marks are written too, since a loop of exact length mispredicts its end in most blocks.
round:
	MARK(0)
	MARK(4)
	MARK(8)
	MARK(12)
	MARK(16)
	MARK(20)
	MARK(24)
	MARK(28)
	MARK(32)
	MARK(36)
	MARK(40)
	MARK(44)
	LEAQ 48(R13), R13
	JNZ  round

next:
	ADDQ $32, SI
	ADDL $64, DX
	DECQ CX
	JNZ  block

	MOVQ counts+40(FP), AX
	MOVL R9, 0(AX)
	MOVL R10, 4(AX)
	MOVQ R11, 8(AX)
	SUBQ ends+32(FP), R8
	SHRQ $4, R8
	MOVQ R8, added+48(FP)
	RET
