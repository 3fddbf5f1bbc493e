#include "samples/waits/syscall_names.h"

#include "samples/waits/syscall_numbers.inc"

enum {
	PPC64_EDEADLOCK = 58,
	FIRST_RESTART_ERRNO = 512,
};

#define AS_SYSCALL(name, ...) {#name, {-1, __VA_ARGS__}},
static const struct {
	const char *name;
	int16_t numbers[ARCH_RISCV64 + 1];
} syscalls[] = {SYSCALLS(AS_SYSCALL)};

#define AS_ERRNO(name, number) [number] = "E" #name,
static const char *const errnos[] = {ERRNOS(AS_ERRNO)};

// Programs never get these, but the tracepoint sees a call that a signal broke into.
static const char *const restart_errnos[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
					     "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK"};

// The common calls whose arguments are alike everywhere, in groups that share them.
static const struct {
	const char *calls, *arguments;
} signatures[] = {
	{"getpid getppid gettid getuid geteuid getgid getegid fork vfork sync pause setsid "
	 "sched_yield rt_sigreturn restart_syscall",
	 ""},
	{"close dup fsync fdatasync syncfs fchdir", "fd"},
	{"read write getdents64", "fd *buf count"},
	{"pread64 pwrite64", "fd *buf count pos"},
	{"readv writev", "fd *iov count"},
	{"open", "*path *flags *mode"},
	{"openat", "dirfd *path *flags *mode"},
	{"stat lstat statfs", "*path *buf"},
	{"fstat fstatfs", "fd *buf"},
	{"newfstatat", "dirfd *path *buf *flags"},
	{"statx", "dirfd *path *flags *mask *buf"},
	{"access mkdir chmod", "*path *mode"},
	{"faccessat mkdirat fchmodat", "dirfd *path *mode"},
	{"unlink rmdir chdir", "*path"},
	{"unlinkat", "dirfd *path *flags"},
	{"rename link symlink", "*from *to"},
	{"readlink", "*path *buf size"},
	{"readlinkat", "dirfd *path *buf size"},
	{"lseek", "fd offset whence"},
	{"ftruncate", "fd length"},
	{"ioctl", "fd *request *arg"},
	{"fcntl", "fd cmd *arg"},
	{"flock", "fd operation"},
	{"dup2", "oldfd newfd"},
	{"dup3", "oldfd newfd *flags"},
	{"pipe", "*fds"},
	{"pipe2", "*fds *flags"},
	{"sendfile", "out_fd in_fd *offset count"},
	{"brk", "*addr"},
	{"mmap mmap2", "*addr length *prot *flags fd offset"},
	{"munmap", "*addr length"},
	{"mprotect", "*addr length *prot"},
	{"madvise", "*addr length advice"},
	{"msync", "*addr length *flags"},
	{"mremap", "*addr old_size new_size *flags *new_addr"},
	{"futex", "*addr *op value *timeout *addr2 *value3"},
	{"nanosleep", "*duration *left"},
	{"clock_nanosleep", "clock *flags *duration *left"},
	{"clock_gettime", "clock *time"},
	{"poll", "*fds count timeout"},
	{"ppoll", "*fds count *timeout *mask"},
	{"select", "count *read *write *except *timeout"},
	{"pselect6", "count *read *write *except *timeout *mask"},
	{"epoll_ctl", "epfd op fd *event"},
	{"epoll_wait", "epfd *events count timeout"},
	{"epoll_pwait", "epfd *events count timeout *mask"},
	{"io_uring_enter", "fd to_submit min_complete *flags *arg size"},
	{"socket", "domain *type protocol"},
	{"bind connect", "fd *addr length"},
	{"listen", "fd backlog"},
	{"accept getsockname getpeername", "fd *addr *length"},
	{"accept4", "fd *addr *length *flags"},
	{"sendto", "fd *buf count *flags *addr length"},
	{"recvfrom", "fd *buf count *flags *addr *length"},
	{"sendmsg recvmsg", "fd *msg *flags"},
	{"setsockopt", "fd level name *value length"},
	{"shutdown", "fd how"},
	{"execve", "*path *argv *envp"},
	{"clone3", "*args size"},
	{"wait4", "pid *status *options *usage"},
	{"exit exit_group", "status"},
	{"kill", "pid signal"},
	{"tgkill", "pid tid signal"},
	{"rt_sigaction", "signal *action *old size"},
	{"rt_sigprocmask", "how *set *old size"},
	{"prctl", "option *arg2 *arg3 *arg4 *arg5"},
	{"arch_prctl", "*option *arg"},
	{"prlimit64", "pid resource *limit *old"},
	{"getrusage", "who *usage"},
	{"getrandom", "*buf count *flags"},
	{"set_tid_address", "*addr"},
	{"set_robust_list", "*head size"},
	{"rseq", "*rseq size *flags *signature"},
	{"bpf", "cmd *attr size"},
};

const char *syscall_name(enum arch arch, int64_t number)
{
	for (size_t i = 0; number >= 0 && i < ARRAY_SIZE(syscalls); i++)
		if (syscalls[i].numbers[arch] == number)
			return syscalls[i].name;
	return NULL;
}

const char *syscall_argument_names(const char *name)
{
	size_t length = strlen(name);
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		for (const char *word = signatures[i].calls; *word; word += strspn(word, " ")) {
			size_t size = strcspn(word, " ");
			if (size == length && memcmp(word, name, size) == 0)
				return signatures[i].arguments;
			word += size;
		}
	return NULL;
}

const char *errno_name(enum arch arch, unsigned number)
{
	if (number - FIRST_RESTART_ERRNO < ARRAY_SIZE(restart_errnos))
		return restart_errnos[number - FIRST_RESTART_ERRNO];
	if (arch == ARCH_PPC64 && number == PPC64_EDEADLOCK)
		return "EDEADLOCK";
	// An architecture that pdata does not know, such as MIPS, may have numbers of its own.
	bool is_known = arch != ARCH_UNKNOWN && number < ARRAY_SIZE(errnos);
	return is_known ? errnos[number] : NULL;
}
