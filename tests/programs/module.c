// Linked with -r, this refers to each kind of thing that a module's code does.
extern int total;
int helper(int value), work(int value);

__attribute__((section(".text.unlikely"), noinline)) static int rare(int value)
{
	return helper(value) * 3;
}

int work(int value)
{
	int sum = rare(helper(value));
	return sum + total;
}
