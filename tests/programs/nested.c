// Spins in an inlined function, a few calls deep.
static volatile unsigned long counter;

static inline __attribute__((always_inline)) void spin(void)
{
	for (int i = 0; i < 30000000; i++)
		counter++;
}

__attribute__((noinline)) static void inner(void)
{
	spin();
}

__attribute__((noinline)) static void outer(void)
{
	inner();
	counter = 0;
}

int main(void)
{
	outer();
	return 0;
}
