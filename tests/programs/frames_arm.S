// Never run: a test builds its stack by hand. Each in_ label is where that frame stands.
// With DWARF defined it has .debug_frame, and otherwise Arm's own tables.
#ifdef DWARF
#define IN_DWARF(...) __VA_ARGS__
#define IN_INDEX(...)
	.cfi_sections .debug_frame
#else
#define IN_DWARF(...)
#define IN_INDEX(...) __VA_ARGS__
#endif

.macro function name
	.globl \name
	.type \name, %function
\name:
	IN_INDEX(.fnstart)
	IN_DWARF(.cfi_startproc)
.endm

.macro done
	udf 0
	IN_INDEX(.fnend)
	IN_DWARF(.cfi_endproc)
.endm

	.syntax unified
#ifdef __thumb__
	.thumb
#endif
	.hidden in_leaf, in_wide, in_based, in_start
	.globl in_leaf, in_wide, in_based, in_start

function leaf
	nop
in_leaf:
	bx lr
done

// Its instructions do not fit in the index, and go to .ARM.extab.
function wide
	push {r4, r7, lr}
	IN_INDEX(.save {r4, r7, lr})
	vpush {d8-d9}
	IN_INDEX(.vsave {d8-d9})
	sub sp, #2400
	IN_INDEX(.pad #2400)
	IN_DWARF(.cfi_def_cfa_offset 2428; .cfi_offset lr, -4; .cfi_offset r7, -8)
	bl leaf
in_wide:
done

function based
	push {r7, lr}
	IN_INDEX(.save {r7, lr})
	mov r7, sp
	IN_INDEX(.setfp r7, sp)
	IN_DWARF(.cfi_def_cfa r7, 8; .cfi_offset lr, -4; .cfi_offset r7, -8)
	bl wide
in_based:
done

function _start
	IN_INDEX(.cantunwind)
	IN_DWARF(.cfi_undefined lr)
	bl based
in_start:
done

function __aeabi_unwind_cpp_pr0
done
function __aeabi_unwind_cpp_pr1
done
