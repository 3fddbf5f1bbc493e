// Stands in for a kernel, or with -r for a module: code in each kind of section that one has.
volatile int value;

void setup(void), first(void), second(void), cold(void);

__attribute__((section(".init.text"))) void setup(void)
{
	value = 0;
}

void first(void)
{
	value += 1;
}

void second(void)
{
	value *= 3;
}

__attribute__((section(".text.unlikely"), aligned(64))) void cold(void)
{
	value -= 7;
}
