#include "samples/bpf/generated_code.h"
#include "samples/bpf/image_length.h"
#include "tests/unit/test.h"

#define BASE UINT64_C(0xffffffffc0001000)
#define BYTES(text) span_of(text, sizeof(text) - 1)

struct kernel {
	struct recording recording;
	struct objects *objects;
	struct generated_code *code;
};

static void kernel_init(struct kernel *kernel)
{
	*kernel = (struct kernel){0};
	struct attr attr = {.sample_type = SAMPLE_IP | SAMPLE_TIME, .flags = ATTR_SAMPLE_ID_ALL};
	CHECK_OK(recording_add_event(&kernel->recording, &attr, (struct list){0}, "clock"));
	CHECK_OK(objects_create(&kernel->recording, &(struct object_options){.file_only = true},
				&kernel->objects));
	CHECK_OK(generated_code_create(&kernel->recording, kernel->objects, &kernel->code));
}

static void kernel_deinit(struct kernel *kernel)
{
	objects_destroy(kernel->objects);
	generated_code_destroy(kernel->code);
	recording_deinit(&kernel->recording);
}

static void send(struct kernel *kernel, uint64_t time, uint32_t type, const void *value)
{
	AUTO(buffer_deinit) struct buffer bytes = {0};
	CHECK_OK(record_encode(&bytes, type, 0, value, kernel->recording.events.items[0],
			       &(struct sample_id){.time = time}));
	struct record record = record_at(bytes.data, ORDER_LITTLE);
	CHECK_OK(generated_code_add(kernel->code, &record));
}

static void load(struct kernel *kernel, uint64_t time, uint64_t offset, uint32_t size,
		 const char *name)
{
	send(kernel, time, RECORD_KSYMBOL,
	     &(struct ksymbol_record){
		     .addr = BASE + offset, size, KSYMBOL_TYPE_BPF, 0, span_of_string(name)});
}

static void unload(struct kernel *kernel, uint64_t time, uint64_t offset)
{
	send(kernel, time, RECORD_KSYMBOL,
	     &(struct ksymbol_record){.addr = BASE + offset, .flags = KSYMBOL_UNREGISTER});
}

static void poke(struct kernel *kernel, uint64_t time, uint64_t offset, const char *old,
		 const char *new)
{
	send(kernel, time, RECORD_TEXT_POKE,
	     &(struct text_poke_record){.addr = BASE + offset,
					strlen(old),
					strlen(new),
					span_of_string(old),
					span_of_string(new)});
}

static void image(struct kernel *kernel, uint64_t from, uint32_t offset, const char *name,
		  const char *code)
{
	struct image_section section = {
		.status = code ? CODE_PRESENT : CODE_MISSED,
		.address = BASE,
		.from = from,
		.offset = offset,
		.name = span_of_string(name),
		.code = span_of_string(code),
	};
	CHECK_OK(recording_encode_section(&kernel->recording, SECTION_IMAGE, &section));
}

static struct object *object_then(struct kernel *kernel, uint64_t time, uint64_t offset)
{
	CHECK_OK(generated_code_update(kernel->code));
	return generated_code_find(kernel->code, BASE + offset, time);
}

static const char *name_then(struct kernel *kernel, uint64_t time, uint64_t offset)
{
	struct object *object = object_then(kernel, time, offset);
	return object ? object_symbol(object, BASE + offset)->name : "nothing";
}

// The tests' code is text, and is kept with a NUL.
static const char *code_then(struct kernel *kernel, uint64_t time, uint64_t offset)
{
	struct object *object = object_then(kernel, time, offset);
	CHECK(object);
	return (const char *)object_code(object, object->identity.start, object->identity.size).data
		       ?: "no code";
}

TEST(a_reused_address_has_the_name_of_its_time_whatever_the_order_of_records)
{
	AUTO(kernel_deinit) struct kernel kernel;
	kernel_init(&kernel);
	load(&kernel, 30, 0, 16, "second");
	unload(&kernel, 20, 0);
	load(&kernel, 10, 0, 16, "first");
	CHECK_STRING(name_then(&kernel, 9, 4), "nothing");
	CHECK_STRING(name_then(&kernel, 10, 4), "first");
	CHECK_STRING(name_then(&kernel, 20, 4), "nothing");
	CHECK_STRING(name_then(&kernel, 30, 15), "second");
	CHECK_STRING(name_then(&kernel, 30, 16), "nothing");
}

TEST(a_neighbour_inside_the_page_of_a_trampoline_takes_only_its_own_samples)
{
	AUTO(kernel_deinit) struct kernel kernel;
	kernel_init(&kernel);
	load(&kernel, 10, 0, 4096, "bpf_trampoline_1");
	load(&kernel, 20, 256, 64, "neighbour");
	unload(&kernel, 30, 256);
	CHECK_STRING(name_then(&kernel, 25, 260), "neighbour");
	CHECK_STRING(name_then(&kernel, 25, 8), "bpf_trampoline_1");
	CHECK_STRING(name_then(&kernel, 35, 8), "bpf_trampoline_1");
}

TEST(a_function_whose_unload_was_missed_gives_way_to_one_loaded_over_it)
{
	AUTO(kernel_deinit) struct kernel kernel;
	kernel_init(&kernel);
	load(&kernel, 10, 32, 16, "stale");
	load(&kernel, 20, 0, 128, "new");
	CHECK_STRING(name_then(&kernel, 15, 40), "stale");
	CHECK_STRING(name_then(&kernel, 25, 40), "new");
}

TEST(pokes_give_the_same_versions_whenever_the_bytes_were_read)
{
	static const char *const reads[] = {"abcd", "aXcd", "aXcY"};
	for (size_t i = 0; i < ARRAY_SIZE(reads); i++) {
		AUTO(kernel_deinit) struct kernel kernel;
		kernel_init(&kernel);
		load(&kernel, 10, 0, 4096, "bpf_trampoline_1");
		image(&kernel, 10, 0, "bpf_trampoline_1", reads[i]);
		poke(&kernel, 40, 3, "Y", "d");
		poke(&kernel, 30, 3, "d", "Y");
		poke(&kernel, 20, 1, "b", "X");
		CHECK_STRING(code_then(&kernel, 19, 0), "abcd");
		CHECK_STRING(code_then(&kernel, 20, 0), "aXcd");
		CHECK_STRING(code_then(&kernel, 30, 0), "aXcY");
		CHECK(object_then(&kernel, 40, 0) == object_then(&kernel, 20, 0));
		CHECK_EQUAL(objects_count(kernel.objects), 3);
		CHECK_STRING(name_then(&kernel, 20, 4), "nothing");
	}
}

TEST(each_half_of_a_dispatcher_keeps_its_code_until_it_is_rewritten)
{
	AUTO(kernel_deinit) struct kernel kernel;
	kernel_init(&kernel);
	load(&kernel, 10, 0, 4096, "bpf_dispatcher_xdp");
	image(&kernel, 11, 0, "bpf_dispatcher_xdp", "one");
	image(&kernel, 20, 2048, "bpf_dispatcher_xdp", "two");
	image(&kernel, 30, 0, "bpf_dispatcher_xdp", NULL);
	CHECK_STRING(code_then(&kernel, 21, 1), "one");
	CHECK_STRING(code_then(&kernel, 31, 2049), "two");
	CHECK_STRING(code_then(&kernel, 31, 1), "no code");
	CHECK(strstr(object_shortfall(object_then(&kernel, 31, 1), NEED_CODE).cause, "was gone"));
}

TEST(a_later_section_for_the_same_time_replaces_the_first)
{
	AUTO(kernel_deinit) struct kernel kernel;
	kernel_init(&kernel);
	load(&kernel, 10, 0, 4096, "bpf_trampoline_1");
	image(&kernel, 10, 0, "bpf_trampoline_1", "stale");
	image(&kernel, 10, 0, "bpf_trampoline_1", "right");
	CHECK_STRING(code_then(&kernel, 10, 0), "right");
}

TEST(in_a_live_stream_a_version_keeps_its_object)
{
	AUTO(kernel_deinit) struct kernel kernel;
	kernel_init(&kernel);
	load(&kernel, 10, 0, 4096, "bpf_trampoline_1");
	struct object *early = object_then(&kernel, 15, 0);
	image(&kernel, 10, 0, "bpf_trampoline_1", "code");
	CHECK_STRING(code_then(&kernel, 15, 0), "code");
	unload(&kernel, 20, 0);
	CHECK(object_then(&kernel, 15, 0) == early);

	generated_code_forget(kernel.code, 25);
	for (uint64_t time = 30; time < 60; time += 10) {
		load(&kernel, time, 0, 16, "later");
		unload(&kernel, time + 5, 0);
		CHECK_STRING(name_then(&kernel, time, 0), "later");
	}
	CHECK_EQUAL(objects_count(kernel.objects), 4);
	CHECK_EQUAL(early->identity.until, 20);
}

static size_t length_of(enum arch arch, struct span bytes)
{
	return image_length((struct code){arch, .address = BASE, .bytes = bytes});
}

TEST(an_image_ends_where_control_cannot_go_on)
{
	// push; je over a ret; ret; pop; ret; int3; and a neighbour's push.
	CHECK_EQUAL(length_of(ARCH_X86_64, BYTES("\x55\x74\x01\xc3\x5d\xc3\xcc\x55")), 7);
	// jg over the next two; jmp *%rdx; int3; jmp far away; and a stale tail.
	CHECK_EQUAL(length_of(ARCH_X86_64, BYTES("\x7f\x03\xff\xe2\xcc\xe9\0\0\0\x10\x48\x89\xe5")),
		    10);
	// adr x30, .+8; ret x10; ret; brk.
	CHECK_EQUAL(length_of(ARCH_ARM64,
			      BYTES("\x5e\0\0\x10\x40\x01\x5f\xd6\xc0\x03\x5f\xd6\0\x20\x20\xd4")),
		    12);
}

TEST(an_image_that_runs_into_filler_is_not_yet_written)
{
	CHECK_EQUAL(length_of(ARCH_X86_64, BYTES("\xcc\xcc\xcc")), 0);
	CHECK_EQUAL(length_of(ARCH_X86_64, BYTES("\x55\0\0\0\0\xc3")), 0);
	CHECK_EQUAL(length_of(ARCH_X86_64, BYTES("\x74\x02\xc3\xcc\xcc\xc3")), 0);
	CHECK_EQUAL(length_of(ARCH_ARM64, BYTES("\xfd\x7b\xbf\xa9\0\x20\x20\xd4")), 0);
}
