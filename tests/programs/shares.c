// Divides its time among three functions, in turns so short that a busy machine slows all alike.
// Usage: shares ROUNDS FACTOR, where FACTOR multiplies the work of encode().

#include <stdlib.h>

static volatile unsigned sink;

static inline __attribute__((always_inline)) void spin(unsigned count)
{
	unsigned value = sink;
	while (count--)
		value = value * value + count; // </script><!-- "quoted" & ]]> ;
	sink = value;
}

static __attribute__((noinline)) void parse(void)
{
	spin(20000);
}

static __attribute__((noinline)) void encode(unsigned factor)
{
	spin(6000 * factor);
}

static __attribute__((noinline)) void flush(void)
{
	spin(10000);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	unsigned factor = strtoul(argv[2], NULL, 10);
	for (unsigned long rounds = strtoul(argv[1], NULL, 10); rounds > 0; rounds--) {
		parse();
		encode(factor);
		flush();
	}
	return 0;
}
