#include "tools/live/bpf/compile.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "readers/file.h"
#include "tools/live/host/files.h"

// What <bpf/bpf_tracing.h> needs to find a probed function's arguments.
static const char *target_definition(void)
{
	switch (host_arch()) {
	case ARCH_ARM64:
		return "-D__TARGET_ARCH_arm64";
	case ARCH_ARM:
		return "-D__TARGET_ARCH_arm";
	case ARCH_S390X:
		return "-D__TARGET_ARCH_s390";
	case ARCH_PPC64:
		return "-D__TARGET_ARCH_powerpc";
	case ARCH_RISCV64:
		return "-D__TARGET_ARCH_riscv";
	default:
		return "-D__TARGET_ARCH_x86";
	}
}

static struct pdata_error *run_compiler(const char *const *arguments, int input, int output)
{
	posix_spawn_file_actions_t actions;
	pid_t child;
	if (posix_spawn_file_actions_init(&actions))
		return error_no_memory();
	int errnum = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO)
		?: posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)
		?: posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (errnum)
		return error_remedy(
			error_system(errnum, "cannot run %s", arguments[0]),
			"Install clang, or compile elsewhere with `clang -target bpf -O2 -g -c` and name the .o.");

	int status = 0;
	while (waitpid(child, &status, 0) < 0)
		if (errno != EINTR)
			return error_system(errno, "cannot wait for %s", arguments[0]);
	return status ? error_new(ERROR_FORMAT, "%s cannot compile it", arguments[0]) : NULL;
}

struct pdata_error *bpf_compile(const char *path, const char *type_name, struct buffer *object)
{
	if (access(path, R_OK))
		return error_system(errno, "%s", path);
	AUTO_CLOSE int input = -1, output = -1;
	TRY(file_open_scratch(&input));
	TRY(file_open_scratch(&output));
	if (type_name && dprintf(input, "%s pdata_payload;\n", type_name) < 0)
		return error_system(errno, "cannot write a temporary file");
	lseek(input, 0, SEEK_SET);

	// Debian keeps <asm/types.h> where the BPF target does not look.
	struct utsname host = {0};
	char headers[128], cpus[32];
	uname(&host);
	snprintf(headers, sizeof(headers), "-idirafter/usr/include/%s-linux-gnu", host.machine);
	snprintf(cpus, sizeof(cpus), "-D__NR_CPUS__=%ld", sysconf(_SC_NPROCESSORS_CONF));
	const char *const arguments[] = {getenv("CLANG") ?: "clang",
					 "-target",
					 "bpf",
					 "-O2",
					 "-g",
					 "-c",
					 target_definition(),
					 cpus,
					 headers,
					 "-include",
					 path,
					 "-xc",
					 "-",
					 "-o-",
					 NULL};
	TRY(error_prefix(run_compiler(arguments, input, output), "%s", path));
	lseek(output, 0, SEEK_SET);
	return file_read_all(output, path, LIMIT_BPF_OBJECT_SIZE, object);
}
