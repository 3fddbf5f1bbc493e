// Calls a function whose variables a probe can name.
struct inner {
	short depth;
	char tag[8];
};

typedef struct {
	long id;
	const char *name;
	struct inner inner, *next;
} item;

int visit(const item *thing, int count, unsigned char flags);

__attribute__((noinline)) int visit(const item *thing, int count, unsigned char flags)
{
	__asm__ volatile("" : : "r"(thing) : "memory");
	return count * flags;
}

int main(void)
{
	struct inner far = {9, "far"};
	char name[] = "apple"; // A probe cannot read a page that has yet to be touched.
	item thing = {77, name, {5, "near"}, &far};
	return visit(&thing, -3, 200) != -600;
}
