// The smallest program with a stack: main() calls work().
__attribute__((noinline)) static int work(int count)
{
	volatile int sum = 0;
	for (int i = 0; i < count; i++)
		sum += i;
	return sum;
}

int main(int argc, char **argv)
{
	return work(argc) < 0;
}
