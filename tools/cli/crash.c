#include "tools/cli/crash.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "tools/cli/command.h"

void crash_exit_if_out_of_memory(int number, int errnum)
{
	static const char message[] = "pdata: out of memory, which a library did not survive\n";
	if (errnum != ENOMEM || (number != SIGSEGV && number != SIGABRT))
		return;
	while (write(STDERR_FILENO, message, sizeof(message) - 1) < 0 && errno == EINTR)
		continue;
	_exit(STATUS_FAILED);
}

void crash_handler(int number)
{
	crash_exit_if_out_of_memory(number, errno);
	signal(number, SIG_DFL);
	raise(number);
}

static void watch(int number)
{
	struct sigaction action;
	if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
		signal(number, crash_handler);
}

void crash_watch(void)
{
	watch(SIGSEGV);
	watch(SIGABRT);
}
