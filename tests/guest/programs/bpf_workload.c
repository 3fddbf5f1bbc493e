// Loads, runs and unloads the programs of /in/workload.bpf.o, one step for each argument:
//
//	load:NAME	load a program, and attach it unless it is for XDP
//			(on_hot_main goes on the program hot_main)
//	drop:NAME	detach and unload it
//	link:NAME	make an XDP program that of the loopback device
//	unlink		leave that device without one
//	spin:MS		make the system calls that run hot_main, the fentry and the fexit programs
//	burst:MS	the same, and print nothing
//	xdp:NAME:MS	run an XDP program through the dispatcher
//	flood:COUNT	load and at once unload that many tiny programs
//	truth		print the generated code as the kernel has it; also done after spin and xdp
//	code:NAME	print that kernel function, and this program's spin(), in the same form
//	touch:FILE	create a file
//	await:FILE	wait until a file exists
//
// The fentry and fexit programs go on a function that the kernel also calls for each sample. QEMU
// can hang when one CPU patches what the other is running, so with the variable PRIVATE_HOOK set
// they go on one that only this program calls.
//
// The truth is printed only if the variable TRUTH is set: a line "window FROM UNTIL" on the
// monotonic clock, then "NAME ADDRESS BYTES" for each symbol, with the page that starts there.
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

enum {
	LOOPBACK = 1,
	PAGE = 4096,
};

static struct loaded {
	const char *name;
	struct bpf_object *object;
	struct bpf_link *link;
	int fd;
} loaded[64];
static size_t loaded_count;

static uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static struct loaded *find(const char *name)
{
	for (size_t i = loaded_count; i--;)
		if (!strcmp(loaded[i].name, name))
			return &loaded[i];
	errx(1, "%s is not loaded", name);
}

static void load(const char *name)
{
	struct bpf_object *object = bpf_object__open("/in/workload.bpf.o");
	struct bpf_program *wanted = object ? bpf_object__find_program_by_name(object, name) : NULL;
	if (!wanted)
		errx(1, "there is no program %s", name);
	for (struct bpf_program *each = NULL; (each = bpf_object__next_program(object, each));)
		bpf_program__set_autoload(each, each == wanted);
	if (!strcmp(name, "on_hot_main"))
		bpf_program__set_attach_target(wanted, find("hot_main")->fd, "hot_main");
	else if (bpf_program__type(wanted) == BPF_PROG_TYPE_TRACING && getenv("PRIVATE_HOOK"))
		bpf_program__set_attach_target(wanted, 0, "security_task_getsid");
	if (bpf_object__load(object))
		err(1, "cannot load %s", name);

	struct bpf_link *link = NULL;
	if (bpf_program__type(wanted) != BPF_PROG_TYPE_XDP && !(link = bpf_program__attach(wanted)))
		err(1, "cannot attach %s", name);
	loaded[loaded_count++] = (struct loaded){name, object, link, bpf_program__fd(wanted)};
}

static void drop(const struct loaded *program)
{
	bpf_link__destroy(program->link);
	bpf_object__close(program->object);
}

static void print_hex(const uint8_t *bytes, ssize_t size)
{
	for (ssize_t at = 0; at < size; at++) {
		putchar_unlocked("0123456789abcdef"[bytes[at] >> 4]);
		putchar_unlocked("0123456789abcdef"[bytes[at] & 15]);
	}
}

static void print_page(int kcore, uint64_t address)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint8_t page[PAGE];
	if (pread(kcore, &header, sizeof(header), 0) < 0)
		err(1, "/proc/kcore");
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (pread(kcore, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)) <
			    0 ||
		    segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_memsz)
			continue;
		off_t offset = segment.p_offset + address - segment.p_vaddr;
		print_hex(page, pread(kcore, page, PAGE, offset));
		return;
	}
}

// The symbols whose line in kallsyms has that text.
static void print_symbols(uint64_t from, const char *text)
{
	printf("window %" PRIu64 " %" PRIu64 "\n", from, now());
	int kcore = open("/proc/kcore", O_RDONLY);
	FILE *symbols = fopen("/proc/kallsyms", "r");
	if (kcore < 0 || !symbols)
		err(1, "cannot read the kernel");
	char line[1024], name[512];
	uint64_t address;
	while (fgets(line, sizeof(line), symbols)) {
		if (!strstr(line, text) ||
		    sscanf(line, "%" SCNx64 " %*c %511s", &address, name) != 2)
			continue;
		printf("%s %" PRIx64 " ", name, address);
		print_page(kcore, address);
		putchar('\n');
	}
	fclose(symbols);
	close(kcore);
	fflush(stdout);
}

static void print_truth(uint64_t from)
{
	if (getenv("TRUTH"))
		print_symbols(from, "\t[bpf]");
}

// A guest on a busy machine does little in that time, so there is also a least amount of work.
__attribute__((noinline)) static void spin(uint64_t milliseconds)
{
	for (uint64_t end = now() + milliseconds * 1000000, round = 0;
	     now() < end || round < 2 * milliseconds; round++)
		for (volatile int call = 0; call < 4000; call++)
			if (call % 40 == 0)
				getsid(getppid());
}

static void print_functions(const char *kernel_function)
{
	char text[128];
	snprintf(text, sizeof(text), " %s\n", kernel_function);
	print_symbols(now(), text);
	printf("spin %" PRIxPTR " ", (uintptr_t)spin);
	print_hex((const uint8_t *)spin, 512);
	putchar('\n');
}

// The kernel adds the program to the dispatcher for the length of each call.
static void run_xdp(int fd, uint64_t milliseconds)
{
	char packet[64] = {0};
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = packet, .data_size_in = sizeof(packet),
		    .repeat = 300000);
	for (uint64_t end = now() + milliseconds * 1000000, round = 0;
	     now() < end || round < milliseconds / 200; round++)
		if (bpf_prog_test_run_opts(fd, &options))
			err(1, "cannot run an XDP program");
}

static void flood(int count)
{
	for (int i = 0; i < count; i++) {
		const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = i},
						{.code = BPF_JMP | BPF_EXIT}};
		int fd = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "flash", "GPL", code, 2, NULL);
		if (fd < 0)
			err(1, "cannot load a tiny program");
		close(fd);
	}
}

static void take_step(char *step)
{
	const char *verb = strsep(&step, ":"), *operand = strsep(&step, ":") ?: "";
	uint64_t start = now();
	if (!strcmp(verb, "load")) {
		load(operand);
	} else if (!strcmp(verb, "drop")) {
		drop(find(operand));
	} else if (!strcmp(verb, "link")) {
		if (bpf_xdp_attach(LOOPBACK, find(operand)->fd, 0, NULL))
			err(1, "cannot attach %s", operand);
	} else if (!strcmp(verb, "unlink")) {
		bpf_xdp_detach(LOOPBACK, 0, NULL);
	} else if (!strcmp(verb, "spin")) {
		spin(atoi(operand));
		print_truth(start);
	} else if (!strcmp(verb, "burst")) {
		spin(atoi(operand));
	} else if (!strcmp(verb, "xdp") && step) {
		run_xdp(find(operand)->fd, atoi(step));
		print_truth(start);
	} else if (!strcmp(verb, "flood")) {
		flood(atoi(operand));
	} else if (!strcmp(verb, "truth")) {
		print_truth(start);
	} else if (!strcmp(verb, "code")) {
		print_functions(operand);
	} else if (!strcmp(verb, "touch")) {
		close(creat(operand, 0644));
	} else if (!strcmp(verb, "await")) {
		while (access(operand, F_OK))
			usleep(20000);
	} else {
		errx(2, "unknown step %s", verb);
	}
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		take_step(argv[i]);
	return 0;
}
