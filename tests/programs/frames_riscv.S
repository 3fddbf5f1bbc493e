// Never run: a test builds its stack by hand. Each in_ label is where that frame stands.
.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

.macro frame_record
	addi sp, sp, -32
	sd ra, 24(sp)
	sd s0, 16(sp)
	addi s0, sp, 32
.endm

.macro described_frame_record
	frame_record
	.cfi_def_cfa_offset 32
	.cfi_offset ra, -8
	.cfi_offset s0, -16
.endm

	.hidden in_leaf, in_saver, in_bare, in_main, in_start
	.globl in_leaf, in_saver, in_bare, in_main, in_start

function leaf
	.cfi_startproc
	nop
in_leaf:
	ret
	.cfi_endproc

function saver
	.cfi_startproc
	described_frame_record
	jal leaf
in_saver:
	ebreak
	.cfi_endproc

function bare
	frame_record
	jal saver
in_bare:
	ebreak

function main
	.cfi_startproc
	described_frame_record
	jal bare
in_main:
	ebreak
	.cfi_endproc

function _start
	.cfi_startproc
	.cfi_undefined ra
	jal main
in_start:
	ebreak
	.cfi_endproc
