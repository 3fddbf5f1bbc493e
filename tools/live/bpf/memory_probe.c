#include "tools/live/bpf/memory_probe.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#if HAVE_BPF

#include <bpf/bpf.h>

enum {
	PIECE_SIZE = 4096,
};

// return size > PIECE_SIZE ? 1 : bpf_probe_read_kernel(piece, size, address);
static int load_program(int map)
{
	const struct bpf_insn code[] = {
		{BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_3, BPF_REG_1, .off = 0},
		{BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_2, BPF_REG_1, .off = 8},
		{BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 1},
		{BPF_JMP | BPF_JGT | BPF_K, BPF_REG_2, .off = 3, .imm = PIECE_SIZE},
		{BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = map},
		{0},
		{BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel},
		{BPF_JMP | BPF_EXIT},
	};
	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "pdata_read", "Dual MIT/GPL", code,
			     ARRAY_SIZE(code), NULL);
}

bool memory_probe_init(struct memory_probe *probe)
{
	probe->map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "pdata_read", sizeof(uint32_t), PIECE_SIZE,
				    1, NULL);
	if (probe->map < 0)
		return false;
	probe->program = load_program(probe->map);
	if (probe->program >= 0)
		return true;
	int cause = errno;
	close(probe->map);
	errno = cause;
	return false;
}

bool memory_probe_read(const struct memory_probe *probe, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += PIECE_SIZE) {
		const uint64_t arguments[] = {address + done, MIN(size - done, PIECE_SIZE)};
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments,
			    .ctx_size_in = sizeof(arguments));
		uint8_t piece[PIECE_SIZE];
		if (bpf_prog_test_run_opts(probe->program, &run) ||
		    bpf_map_lookup_elem(probe->map, &(uint32_t){0}, piece))
			return false;
		if (run.retval) {
			errno = EFAULT;
			return false;
		}
		memcpy((uint8_t *)bytes + done, piece, arguments[1]);
	}
	return true;
}

#else

bool memory_probe_init(struct memory_probe *probe)
{
	errno = ENOSYS;
	return false;
}

bool memory_probe_read(const struct memory_probe *probe, uint64_t address, void *bytes, size_t size)
{
	errno = ENOSYS;
	return false;
}

#endif

void memory_probe_deinit(struct memory_probe *probe)
{
	close(probe->program);
	close(probe->map);
}
