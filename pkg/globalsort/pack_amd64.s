//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// reversal makes each of two words big-endian.
DATA  reversal<>+0(SB)/8, $0x0001020304050607
DATA  reversal<>+8(SB)/8, $0x08090a0b0c0d0e0f
GLOBL reversal<>(SB), RODATA|NOPTR, $16

// STEP moves some bits of the four words in Y0 to the right.
#define STEP(moves, places) \
	VPAND  moves, Y0, Y1; \
	VPXOR  Y1, Y0, Y0; \
	VPSRLQ $places, Y1, Y1; \
	VPOR   Y1, Y0, Y0

// func packWordsAVX2(entries *entry, count int, slabs *[]byte, p *packing, masks *[33][4]uint64)
TEXT ·packWordsAVX2(SB), NOSPLIT, $0-40
	MOVQ           entries+0(FP), DI
	MOVQ           count+8(FP), CX
	MOVQ           slabs+16(FP), SI
	MOVQ           p+24(FP), AX
	MOVQ           masks+32(FP), DX
	VBROADCASTI128 reversal<>(SB), Y2
	VMOVDQU        packing_masks(AX), Y3
	VMOVDQU        (packing_moves+0)(AX), Y4
	VMOVDQU        (packing_moves+32)(AX), Y5
	VMOVDQU        (packing_moves+64)(AX), Y6
	VMOVDQU        (packing_moves+96)(AX), Y7
	VMOVDQU        (packing_moves+128)(AX), Y8
	VMOVDQU        (packing_moves+160)(AX), Y9
	VMOVDQU        packing_shifts(AX), Y10
	MOVL           $const_headSize, R8

entry:
	// AX becomes the record, and Y0 the head of its key, with zeros past the key's end.
	MOVL    entry_place(DI), AX
	MOVL    AX, BX
	SHRL    $const_slabBits, BX
	ANDL    $(const_slabSize-1), AX
	LEAQ    (BX)(BX*2), BX
	ADDQ    (SI)(BX*8), AX
	MOVL    (AX), BX
	CMPL    BX, R8
	CMOVLHI R8, BX
	SHLL    $5, BX
	VMOVDQU const_recordHeader(AX), Y0
	VPAND   (DX)(BX*1), Y0, Y0
	VPSHUFB Y2, Y0, Y0

	VPAND   Y3, Y0, Y0
	STEP(Y4, 1)
	STEP(Y5, 2)
	STEP(Y6, 4)
	STEP(Y7, 8)
	STEP(Y8, 16)
	STEP(Y9, 32)
	VPSLLVQ Y10, Y0, Y0

	VEXTRACTI128 $1, Y0, X1
	VPOR         X1, X0, X0
	VPSRLDQ      $8, X0, X1
	VPOR         X1, X0, X0
	VMOVQ        X0, entry_word(DI)
	ADDQ         $entry__size, DI
	DECQ         CX
	JNZ          entry

	VZEROUPPER
	RET
