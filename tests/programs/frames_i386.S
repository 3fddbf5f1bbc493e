// Never run: a test builds its stack by hand. Each in_ label is where that frame stands.
.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

	.hidden in_leaf, in_main, in_start
	.globl in_leaf, in_main, in_start

function leaf
	.cfi_startproc
	push %ebp
	.cfi_def_cfa_offset 8
	.cfi_offset %ebp, -8
in_leaf:
	hlt
	.cfi_endproc

// A realigned frame, as gcc gives main(): the CFA is the word at %ebp - 4.
function main
	.cfi_startproc
	.cfi_escape 0x0f, 3, 0x75, 0x7c, 0x06
	.cfi_escape 0x10, 5, 2, 0x75, 0
	call leaf
in_main:
	hlt
	.cfi_endproc

function _start
	.cfi_startproc
	.cfi_undefined %eip
	call main
in_start:
	hlt
	.cfi_endproc
