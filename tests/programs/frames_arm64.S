// Never run: a test builds its stack by hand. Each in_ label is where that frame stands.
.macro function name
	.globl \name
	.type \name, %function
\name:
.endm

.macro frame_record size
	stp x29, x30, [sp, -\size]!
	.cfi_def_cfa_offset \size
	.cfi_offset x29, -\size
	.cfi_offset x30, -\size + 8
	mov x29, sp
.endm

	.hidden in_leaf, in_signer, in_bare, in_main, in_start
	.globl in_leaf, in_signer, in_bare, in_main, in_start

function leaf
	.cfi_startproc
	nop
in_leaf:
	ret
	.cfi_endproc

function signer
	.cfi_startproc
	paciasp
	.cfi_negate_ra_state
	frame_record 32
	bl leaf
in_signer:
	brk 0
	.cfi_endproc

function bare
	paciasp
	stp x29, x30, [sp, -32]!
	mov x29, sp
	bl signer
in_bare:
	brk 0

function main
	.cfi_startproc
	frame_record 32
	bl bare
in_main:
	brk 0
	.cfi_endproc

function _start
	.cfi_startproc
	.cfi_undefined x30
	bl main
in_start:
	brk 0
	.cfi_endproc
