// Uses a twentieth of a second of CPU time in one function, however loaded the machine is.
#include <time.h>

__attribute__((noinline)) static void spin(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		;
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 20)
		spin();
	return 0;
}
