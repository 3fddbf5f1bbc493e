#include "readers/symbols/demangle.h"

#include <setjmp.h>

#if HAVE_IBERTY
#define HAVE_DECL_BASENAME 1 // Or libiberty.h declares its own.
#include <libiberty/demangle.h>
#endif

enum {
	LIMIT_MANGLED_SIZE = 1 << 14,
	LIMIT_DEMANGLED_SIZE = 1 << 16,
	LIMIT_D_SIZE = 2048,
	LIMIT_D_COST = 32,
};

#if HAVE_IBERTY

struct sink {
	struct buffer *out;
	size_t room;
	jmp_buf full;
};

// Back references let a short name expand without end, and libiberty has no way to stop early.
static void sink_put(const char *text, size_t size, void *context)
{
	struct sink *sink = context;
	if (size > sink->room)
		longjmp(sink->full, 1);
	sink->room -= size;
	buffer_put(sink->out, text, size);
}

static bool run_demangler(int (*demangler)(const char *, int, demangle_callbackref, void *),
			  const char *name, struct buffer *out)
{
	struct sink sink = {.out = out, .room = LIMIT_DEMANGLED_SIZE};
	if (setjmp(sink.full))
		return false;
	return demangler(name, DMGL_NO_OPTS, sink_put, &sink);
}

static bool demangle_native(const char *name, struct buffer *out)
{
	char stem[LIMIT_MANGLED_SIZE];
	size_t length = strcspn(name, "@+"), start = out->size;
	if (length >= sizeof(stem))
		return false;
	memcpy(stem, name, length);
	stem[length] = '\0';
	// Rust's older names are valid C++ names too.
	if (!run_demangler(rust_demangle_callback, stem, out)) {
		out->size = start;
		if (!run_demangler(cplus_demangle_v3_callback, stem, out))
			return false;
	}
	buffer_put_string(out, name + length);
	return true;
}

// Whether the back reference after a 'Q' leads to a name, which is copied and not parsed again.
static bool refers_to_identifier(const char *name, size_t at)
{
	size_t distance = 0;
	const char *digit = name + at + 1;
	for (; *digit >= 'A' && *digit <= 'Z' && distance <= at; digit++)
		distance = (distance + (*digit - 'A')) * 26;
	if (*digit < 'a' || *digit > 'z' || (distance += *digit - 'a') > at)
		return true; // It is no reference at all.
	return name[at - distance] >= '0' && name[at - distance] <= '9';
}

// libiberty cannot be stopped here either. Each letter that may start a function's type can double
// its work, and so can two references to types.
static bool is_cheap_d(const char *name, size_t length)
{
	unsigned cost = 0;
	for (size_t at = 0; at < length; at++) {
		bool may_start_function = strchr("FUWVRY", name[at]);
		cost += may_start_function ? 2 : name[at] == 'Q' && !refers_to_identifier(name, at);
	}
	return length < LIMIT_D_SIZE && cost <= LIMIT_D_COST;
}

static bool demangle_d(const char *name, struct buffer *out)
{
	char stem[LIMIT_D_SIZE];
	size_t length = strcspn(name, "@+.");
	if (!is_cheap_d(name, length))
		return false;
	memcpy(stem, name, length);
	stem[length] = '\0';
	AUTO_FREE char *text = dlang_demangle(stem, DMGL_NO_OPTS);
	if (!text || strlen(text) > LIMIT_DEMANGLED_SIZE)
		return false;
	buffer_printf(out, "%s%s", text, name + length);
	return true;
}

#else

static bool demangle_d(const char *name, struct buffer *out)
{
	return false;
}

static bool demangle_native(const char *name, struct buffer *out)
{
	return false;
}

#endif

// One type of a JVM signature. Returns what follows it, or NULL.
static const char *put_java_type(const char *at, struct buffer *out)
{
	static const char codes[] = "BCDFIJSZV";
	static const char *const names[] = {"byte", "char",  "double",	"float", "int",
					    "long", "short", "boolean", "void"};
	size_t dimensions = strspn(at, "[");
	at += dimensions;
	const char *code = *at ? strchr(codes, *at) : NULL;
	if (code) {
		buffer_put_string(out, names[code - codes]);
	} else if (*at == 'L' && strchr(at, ';')) {
		while (*++at != ';')
			buffer_put_byte(out, *at == '/' ? '.' : *at);
	} else {
		return NULL;
	}
	while (dimensions--)
		buffer_put_string(out, "[]");
	return at + 1;
}

// "Ljava/lang/String;indexOf(II)I" is "java.lang.String.indexOf(int, int)".
static bool demangle_java(const char *name, struct buffer *out)
{
	const char *method = put_java_type(name, out);
	const char *at = method ? strchr(method, '(') : NULL;
	if (!at)
		return false;
	buffer_put_byte(out, '.');
	buffer_put(out, method, ++at - method);
	while ((at = *at == ')' ? at : put_java_type(at, out)) && *at != ')')
		buffer_put_string(out, ", ");
	buffer_put_byte(out, ')');
	return at != NULL;
}

// "camlList__map_123" is "List.map_123", and "$2b" is '+'.
static bool demangle_ocaml(const char *name, struct buffer *out)
{
	for (const char *at = name + strlen("caml"); *at; at++) {
		if (at[0] == '_' && at[1] == '_') {
			buffer_put_byte(out, '.');
			at++;
		} else if (at[0] == '$' && strspn(at + 1, "0123456789abcdefABCDEF") >= 2) {
			buffer_put_byte(out, strtoul((char[]){at[1], at[2], '\0'}, NULL, 16));
			at += 2;
		} else {
			buffer_put_byte(out, *at);
		}
	}
	return true;
}

typedef bool demangle_fn(const char *name, struct buffer *out);

static demangle_fn *demangler_for(const char *name)
{
	if (name[0] == '_' && name[1] && strchr("ZRG", name[1]))
		return demangle_native;
	if (name[0] == '_' && name[1] == 'D')
		return demangle_d;
	if (name[0] == 'L')
		return demangle_java;
	if (strncmp(name, "caml", 4) == 0 && name[4] >= 'A' && name[4] <= 'Z')
		return demangle_ocaml;
	return NULL;
}

bool may_be_mangled(const char *name)
{
	return demangler_for(name);
}

bool demangle(const char *name, struct buffer *out)
{
	size_t start = out->size;
	demangle_fn *run = demangler_for(name);
	bool done = run && run(name, out);
	if (!done)
		out->size = start;
	return done;
}
