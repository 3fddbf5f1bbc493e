// Single-steps one call of a function in another x86-64 program, and prints the path that it took.
//
//	stepper OUTPUT DISTANCE PROGRAM [ARGUMENT]...
//
// DISTANCE is the function's address less the program's entry point. OUTPUT gets the process's
// maps, an empty line, and the address of each instruction that ran, the last being the one that
// the function returned to.
#include <elf.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t child;

static FILE *open_of_child(const char *name)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/%s", child, name);
	FILE *file = fopen(path, "r");
	if (!file)
		err(1, "%s", path);
	return file;
}

static unsigned long entry_point(void)
{
	FILE *file = open_of_child("auxv");
	Elf64_auxv_t item = {0};
	while (item.a_type != AT_ENTRY)
		if (fread(&item, sizeof(item), 1, file) != 1)
			errx(1, "no entry point");
	fclose(file);
	return item.a_un.a_val;
}

static struct user_regs_struct await_trap(void)
{
	int status;
	struct user_regs_struct registers;
	if (waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP ||
	    ptrace(PTRACE_GETREGS, child, 0, &registers))
		errx(1, "the program did not stop at a trap");
	return registers;
}

static struct user_regs_struct run_to(unsigned long address)
{
	long word = ptrace(PTRACE_PEEKTEXT, child, address, 0);
	ptrace(PTRACE_POKETEXT, child, address, (word & ~0xffL) | 0xcc);
	ptrace(PTRACE_CONT, child, 0, 0);
	struct user_regs_struct registers = await_trap();
	registers.rip = address;
	ptrace(PTRACE_POKETEXT, child, address, word);
	ptrace(PTRACE_SETREGS, child, 0, &registers);
	return registers;
}

int main(int argc, char **argv)
{
	FILE *out = argc > 3 ? fopen(argv[1], "we") : NULL;
	if (!out)
		errx(2, "usage: stepper OUTPUT DISTANCE PROGRAM [ARGUMENT]...");
	child = fork();
	if (child == 0) {
		personality(ADDR_NO_RANDOMIZE);
		if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
			execv(argv[3], argv + 3);
		err(1, "%s", argv[3]);
	}
	await_trap();
	ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL);
	struct user_regs_struct registers = run_to(entry_point() + strtol(argv[2], NULL, 0));

	FILE *maps = open_of_child("maps");
	for (int byte; (byte = getc(maps)) != EOF;)
		putc(byte, out);
	fprintf(out, "\n%llx\n", registers.rip);
	for (unsigned long long frame = registers.rsp; registers.rsp <= frame;) {
		ptrace(PTRACE_SINGLESTEP, child, 0, 0);
		registers = await_trap();
		fprintf(out, "%llx\n", registers.rip);
	}
	return fclose(out) != 0;
}
