// Runs a command in a tall terminal that types standard input and prints to standard output.
#include <err.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

// Gives whether there may be more.
static int copy(int from, int to)
{
	char bytes[4096];
	ssize_t size = read(from, bytes, sizeof(bytes));
	return size > 0 && write(to, bytes, size) == size;
}

int main(int count, char **arguments)
{
	int terminal, status;
	pid_t child = forkpty(&terminal, NULL, NULL, &(struct winsize){200, 150});
	if (child < 0)
		err(1, "forkpty");
	if (child == 0) {
		execvp(arguments[1], arguments + 1);
		err(127, "%s", arguments[1]);
	}

	struct pollfd fds[] = {{STDIN_FILENO, POLLIN}, {terminal, POLLIN}};
	while (poll(fds, 2, -1) > 0) {
		if (fds[0].revents && !copy(STDIN_FILENO, terminal))
			fds[0].fd = -1;
		if (fds[1].revents && !copy(terminal, STDOUT_FILENO))
			break;
	}
	return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
