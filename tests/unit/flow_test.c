// Instructions that no library at hand has. The bytes are what binutils make of the comments.
#include "samples/disasm/flow.h"
#include "tests/unit/test.h"

enum {
	START = 0x1000,
};

// The last of the instructions, which must end with the bytes.
static struct flow last_of(struct code code, size_t count)
{
	code.address = START;
	struct flow_walk walk = {.code = code};
	struct flow flow = {0};
	for (size_t i = 0; i < count; i++)
		CHECK(flow_next(&walk, &flow));
	CHECK_EQUAL(walk.offset, code.bytes.size);
	return flow;
}

#define LAST(arch, thumb, count, text) \
	last_of((struct code){arch, ORDER_LITTLE, thumb, \
			      .bytes = {(const uint8_t *)text, sizeof(text) - 1}}, \
		count)
#define X86(text) LAST(ARCH_X86_64, false, 1, text)
#define ARM(count, text) LAST(ARCH_ARM, false, count, text)
#define THUMB(count, text) LAST(ARCH_ARM, true, count, text)

TEST(flow_of_apx)
{
	CHECK_EQUAL(X86("\xd5\x31\x8b\x44\x87\x10").kind, FLOW_NEXT); // mov 16(%r31,%r16,4),%eax
	CHECK_EQUAL(X86("\xd5\x18\xbc\x88\x77\x66\x55\x44\x33\x22\x11").kind, FLOW_NEXT); // movabs
	CHECK_EQUAL(X86("\xd5\x98\xaf\xc0").kind, FLOW_NEXT); // imul %r16,%rax
	CHECK_EQUAL(X86("\xd5\x10\xff\xd2").kind, FLOW_CALL); // call *%r18
	CHECK_EQUAL(X86("\xd5\x08\x53").kind, FLOW_NEXT);     // pushp %rbx
	CHECK_EQUAL(X86("\x62\xf4\xd4\x10\x81\xc3\x78\x56\x34\x12").kind, FLOW_NEXT); // add
	CHECK_EQUAL(X86("\x62\xf4\x75\x18\x81\xc3\x34\x12").kind, FLOW_NEXT); // add, 16 bits
	CHECK_EQUAL(X86("\x62\xfc\x7c\x18\x83\x6b\x08\x01").kind, FLOW_NEXT); // sub
	CHECK_EQUAL(X86("\x62\xf4\xf4\x18\x24\xc3\x03").kind, FLOW_NEXT);     // shld
	CHECK_EQUAL(X86("\x62\xf4\x04\x04\xf7\xc0\x44\x33\x22\x11").kind, FLOW_NEXT); // cteste
	CHECK_EQUAL(X86("\x62\xf4\xe4\x18\xf7\xd8").kind, FLOW_NEXT);		      // neg
	CHECK_EQUAL(X86("\x62\xf4\x54\x18\xff\xf3").kind, FLOW_NEXT);		      // push2
	CHECK_EQUAL(X86("\xc4\xe7\x7b\xf8\xc0\x00\x1c\x00\x00").kind, FLOW_NEXT);     // urdmsr
	struct flow jmpabs = X86("\xd5\x00\xa1\x88\x77\x66\x55\x44\x33\x22\x11");
	CHECK(jmpabs.kind == FLOW_JUMP && jmpabs.target == 0x1122334455667788);
}

TEST(flow_of_arm)
{
	CHECK_EQUAL(ARM(1, "\x00\xf1\x8f\x90").kind, FLOW_BRANCH); // addls pc, pc, r0, lsl #2
	CHECK_EQUAL(THUMB(1, "\x9f\x46").kind, FLOW_JUMP);	   // mov pc, r3
	CHECK_EQUAL(THUMB(1, "\x52\xf8\x23\xf0").kind, FLOW_JUMP); // ldr.w pc, [r2, r3, lsl #2]
	CHECK_EQUAL(THUMB(1, "\xf0\xf7\x00\xa0").kind, FLOW_TRAP); // udf.w #0
	// ldrd r0, r1, [pc], and what it loads.
	CHECK_EQUAL(THUMB(3, "\xdf\xe9\x00\x01"
			     "datadata")
			    .kind,
		    FLOW_LITERAL);
	CHECK_EQUAL(ARM(4, "\xd0\x00\xcf\xe1"
			   "\0\0\0\0"
			   "datadata")
			    .kind,
		    FLOW_LITERAL);
}

TEST(flow_of_arm64)
{
	// cbgt w1, w2, .+8
	CHECK_EQUAL(LAST(ARCH_ARM64, false, 1, "\x41\x00\x02\x74").target, START + 8);
	// adrp x0, .; svc #0; ldr x1, [x0]
	CHECK_EQUAL(LAST(ARCH_ARM64, false, 3,
			 "\0\0\0\x90"
			 "\x01\0\0\xd4"
			 "\x01\0\x40\xf9")
			    .refers,
		    REFERS_NOWHERE);
}

TEST(flow_of_riscv64)
{
	// auipc zero, 0; addi a0, zero, 64
	CHECK_EQUAL(LAST(ARCH_RISCV64, false, 2,
			 "\x17\0\0\0"
			 "\x13\x05\0\x04")
			    .refers,
		    REFERS_NOWHERE);
	// auipc a5, 0; fsd fa0, 16(a5)
	CHECK_EQUAL(LAST(ARCH_RISCV64, false, 2,
			 "\x97\x07\0\0"
			 "\x27\xb8\xa7\0")
			    .target,
		    START + 16);
}

TEST(flow_of_s390x)
{
	CHECK_EQUAL(LAST(ARCH_S390X, false, 1, "\xe3\xf0\x10\0\0\x47").kind,
		    FLOW_JUMP);						     // bi 0(%r1)
	CHECK_EQUAL(LAST(ARCH_S390X, false, 1, "\x05\xe1").kind, FLOW_CALL); // balr %r14,%r1
}
