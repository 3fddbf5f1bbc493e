// Loads each library that is named in turn, as a program with plugins does, and has the last one
// work.
#include <dlfcn.h>

__attribute__((noinline)) void use(void (*work)(long)) // NOLINT(*-missing-prototypes)
{
	work(10);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		if (!library)
			return 1;
		if (i == argc - 1)
			use((void (*)(long))dlsym(library, "work"));
		dlclose(library);
	}
	return 0;
}
