// A workload to archive, with one step for each argument. Each runs for MS of CPU time.
//
//	work:MS		recursion, an inlined call, libc and the vdso
//	jit:MS		generated code that holds its own address, named in /tmp/perf-PID.map
//	jitdump:MS	two generated functions at one address in turn, described in ./jit-PID.dump
//	touch:FILE	create a file
//	await:FILE	wait until a file exists
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

volatile unsigned long total;
char text[1 << 16];

static uint64_t now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static inline __attribute__((always_inline)) unsigned long scramble(unsigned long value)
{
	return value * 2654435761u ^ value >> 7; // the secret formula
}

__attribute__((noinline)) static void leaf(void)
{
	for (unsigned long i = 0; i < 100000; i++)
		total += scramble(i);
	for (int i = 0; i < 50; i++)
		memset(text, i, sizeof(text) - (total & 1));
	for (int i = 0; i < 3000; i++)
		total += now(CLOCK_MONOTONIC_COARSE);
}

__attribute__((noinline)) static void descend(int depth)
{
	depth ? descend(depth - 1) : leaf();
	total++;
}

static void work(void)
{
	descend(3);
}

static void repeat(void (*function)(void), const char *milliseconds)
{
	uint64_t end = now(CLOCK_PROCESS_CPUTIME_ID) + strtoull(milliseconds, NULL, 10) * 1000000;
	while (now(CLOCK_PROCESS_CPUTIME_ID) < end)
		function();
}

enum {
	CODE_SIZE = 24,
};

static uint8_t *generate(uint8_t *code, uint8_t rounds)
{
	// push %rbp; mov %rsp,%rbp; mov $N,%ecx; 1: movabs $code,%rax; loop 1b; pop %rbp; ret; int3
	const uint8_t loop[CODE_SIZE] = {0x55, 0x48, 0x89, 0xe5,	0xb9, 0,    0,	  rounds,
					 0,    0x48, 0xb8, [19] = 0xe2, 0xf4, 0x5d, 0xc3, 0xcc};
	if (!code)
		code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, loop, sizeof(loop));
	memcpy(code + 11, &code, sizeof(code));
	return code;
}

static void run_mapped(const char *milliseconds)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	if (!map)
		err(1, "%s", path);
	uint8_t *code = generate(NULL, 2);
	fprintf(map, "%lx %x generated loop\n", (unsigned long)code, CODE_SIZE);
	fclose(map);
	repeat((void (*)(void))code, milliseconds);
}

static void run_dumped(const char *milliseconds)
{
	char path[64];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	int fd = open(path, O_CREAT | O_TRUNC | O_RDWR, 0644);
	struct {
		uint32_t magic, version, size, machine, padding, pid;
		uint64_t time, flags;
	} header = {0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid(), now(CLOCK_MONOTONIC)};
	if (write(fd, &header, sizeof(header)) < 0 ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		err(1, "%s", path);

	uint8_t *code = NULL;
	for (int version = 1; version <= 2; version++) {
		code = generate(code, version);
		struct {
			uint32_t kind, size;
			uint64_t time;
			uint32_t pid, tid;
			uint64_t address, code_address, code_size, index;
			char name[8];
			uint8_t code[CODE_SIZE];
		} load = {0,	    sizeof(load),    now(CLOCK_MONOTONIC), getpid(),
			  getpid(), (uintptr_t)code, (uintptr_t)code,	   CODE_SIZE,
			  version};
		snprintf(load.name, sizeof(load.name), "tier_%02d", version);
		memcpy(load.code, code, CODE_SIZE);
		if (write(fd, &load, sizeof(load)) < 0)
			err(1, "%s", path);
		repeat((void (*)(void))code, milliseconds);
	}
}

int main(int count, char **arguments)
{
	for (int i = 1; i < count; i++) {
		char *value = arguments[i];
		const char *step = strsep(&value, ":");
		if (!strcmp(step, "work"))
			repeat(work, value);
		else if (!strcmp(step, "jit"))
			run_mapped(value);
		else if (!strcmp(step, "jitdump"))
			run_dumped(value);
		else if (!strcmp(step, "touch"))
			close(creat(value, 0644));
		while (!strcmp(step, "await") && access(value, F_OK))
			usleep(2000);
	}
}
